package treadle.bench;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;

/**
 * A ResourceManager that is initialised but never started: it wires up a real scheduler and opens no port.
 * Events that the scheduler sends to the rest of YARN are dropped, so their handling costs it nothing.
 */
final class BareResourceManager extends ResourceManager {
  @Override
  protected Dispatcher createDispatcher() {
    return new Dispatcher() {
      @Override
      public EventHandler<Event> getEventHandler() {
        return event -> {};
      }

      @Override
      public void register(Class<? extends Enum> type, EventHandler handler) {}
    };
  }

  /** Keeps labels in memory only. */
  @Override
  protected RMNodeLabelsManager createNodeLabelManager() {
    return new RMNodeLabelsManager() {
      @Override
      protected void initNodeLabelStore(Configuration conf) {}
    };
  }
}
