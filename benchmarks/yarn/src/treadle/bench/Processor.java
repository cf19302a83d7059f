package treadle.bench;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.apache.hadoop.yarn.ams.ApplicationMasterServiceProcessor;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.processor.PlacementConstraintProcessor;
import org.apache.hadoop.yarn.util.Records;

/**
 * Drives YARN's other constraint handler, the placement processor. It needs no heartbeats: it picks nodes as
 * requests arrive, whatever the queues' shares, and then has the scheduler commit each container.
 */
final class Processor {
  private final Cluster cluster;
  private final PlacementConstraintProcessor processor = new PlacementConstraintProcessor();

  Processor(Cluster cluster) {
    this.cluster = cluster;
    // The next link would sign a token for each container, which no other run pays for, so it does nothing.
    var next = (ApplicationMasterServiceProcessor) Proxy.newProxyInstance(
        getClass().getClassLoader(),
        new Class<?>[] {ApplicationMasterServiceProcessor.class},
        (proxy, method, arguments) -> null);
    processor.init(cluster.context, next);
  }

  /**
   * Submits applications a few at a time. The processor does not see room that it has promised to others, so
   * given all at once it would send them to the same nodes and spend its time on retries.
   */
  boolean place(int window, long deadline) {
    var waiting = cluster.jobs.iterator();
    List<Cluster.Job> open = new ArrayList<>();
    while (waiting.hasNext() || !open.isEmpty()) {
      if (System.nanoTime() > deadline) {
        return false;
      }
      if (open.size() < window && waiting.hasNext()) {
        var job = waiting.next();
        open.add(job);
        call(job, job.application().count());
      } else if (!open.removeIf(this::poll)) {
        LockSupport.parkNanos(20_000); // leaves the cores to the processor's own threads
      }
    }
    return true;
  }

  /** Moves an application's requests along, and says whether all are placed. */
  private boolean poll(Cluster.Job job) {
    int rejected = call(job, 0);
    while (rejected > 0) {
      rejected = call(job, rejected);
    }
    return job.attempt().getLiveContainers().size() >= job.application().count();
  }

  /** One call by an application's master, asking for this many more. Returns how many came back rejected. */
  private int call(Cluster.Job job, int count) {
    List<SchedulingRequest> requests = count > 0 ? List.of(job.apart(count)) : List.of();
    var response = Records.newRecord(AllocateResponse.class);
    try {
      processor.allocate(job.id(), AllocateRequest.newBuilder().schedulingRequests(requests).build(), response);
    } catch (YarnException failure) {
      throw new IllegalStateException(failure);
    }
    return response.getRejectedSchedulingRequests().stream()
        .mapToInt(rejected -> rejected.getRequest().getResourceSizing().getNumAllocations())
        .sum();
  }
}
