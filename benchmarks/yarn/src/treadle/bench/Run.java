package treadle.bench;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.LongPredicate;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeUpdateSchedulerEvent;
import org.apache.hadoop.yarn.util.resource.Resources;

/** Plays a workload once on a cluster, and holds the clock. */
final class Run {
  /** Each round lists its new containers as (application, node). */
  record Outcome(double seconds, boolean partial, List<List<List<String>>> rounds) {}

  private record Placed(String application, String node, RMContainer container) {}

  private final Workload workload;
  private final Trial trial;
  private final Cluster cluster;
  private final Resource smallest;
  private final List<Placed> live = new ArrayList<>();
  private final List<List<List<String>>> rounds = new ArrayList<>();
  private long nanos;

  Run(Workload workload, Trial trial, Cluster cluster) {
    this.workload = workload;
    this.trial = trial;
    this.cluster = cluster;
    smallest = cluster.jobs.stream().map(Cluster.Job::size).reduce(Resources::componentwiseMin).orElseThrow();
  }

  Outcome play() {
    boolean finished;
    if (trial.processorWindow() > 0) {
      var processor = new Processor(cluster);
      System.gc();
      finished = timed(deadline -> processor.place(trial.processorWindow(), deadline));
    } else {
      cluster.ask();
      finished = workload.churnRounds() > 0 ? churn() : fill();
    }
    return new Outcome(nanos / 1e9, !finished, rounds);
  }

  private boolean fill() {
    System.gc();
    return timed(deadline -> heartbeats(cluster.nodes, workload.containers(), deadline));
  }

  private boolean churn() {
    cluster.refreshShares();
    heartbeats(cluster.nodes, workload.containers(), Long.MAX_VALUE);
    collect();
    System.gc();
    boolean finished = true;
    for (int round = 1; round <= workload.churnRounds() && finished; round++) {
      List<RMContainer> ending = ending(round);
      // Only nodes on which something ended report, and they do so at once.
      var freed = ending.stream().map(RMContainer::getNodeId).distinct();
      List<SchedulerNode> nodes = freed.<SchedulerNode>map(cluster.scheduler::getSchedulerNode).toList();
      finished = timed(deadline -> {
        ending.forEach(this::complete);
        return heartbeats(nodes, ending.size(), deadline);
      });
    }
    return finished;
  }

  /** Runs one round on the clock. It is given its deadline, and says whether it finished. */
  private boolean timed(LongPredicate round) {
    cluster.refreshShares();
    long start = System.nanoTime();
    boolean finished = round.test(start + (long) (trial.timeLimit() * 1e9) - nanos);
    nanos += System.nanoTime() - start;
    collect();
    return finished;
  }

  /** Lets nodes report in turn, with no pause, until enough is placed or none of them takes more. */
  private boolean heartbeats(List<SchedulerNode> nodes, int wanted, long deadline) {
    int placed = 0;
    for (int before = -1; placed > before; ) {
      before = placed;
      for (SchedulerNode node : nodes) {
        // Offering a full node would only make YARN search every queue in vain.
        if (!Resources.fitsIn(smallest, node.getUnallocatedResource())) {
          continue;
        }
        int held = node.getNumContainers();
        cluster.scheduler.handle(new NodeUpdateSchedulerEvent(node.getRMNode()));
        placed += node.getNumContainers() - held;
        if (placed >= wanted) {
          return true;
        }
        if (System.nanoTime() > deadline) {
          return false;
        }
      }
    }
    return true;
  }

  /** Records the containers allocated since the last call, and marks them running. Reservations are left out. */
  private void collect() {
    List<List<String>> round = new ArrayList<>();
    for (var job : cluster.jobs) {
      for (RMContainer container : job.attempt().getLiveContainers()) {
        if (container.getState() == RMContainerState.ALLOCATED) {
          container.handle(new RMContainerEvent(container.getContainerId(), RMContainerEventType.ACQUIRED));
          container.handle(new RMContainerEvent(container.getContainerId(), RMContainerEventType.LAUNCHED));
          if (!container.getAllocatedResource().equals(job.size())) {
            throw new IllegalStateException(job.application() + " was given " + container.getAllocatedResource());
          }
          var placed = new Placed(job.application().name(), container.getNodeId().getHost(), container);
          live.add(placed);
          round.add(List.of(placed.application(), placed.node()));
        }
      }
    }
    rounds.add(round);
  }

  /** The same rule as ending() in workloads.py; what it returns is no longer counted as live. */
  private List<RMContainer> ending(int round) {
    live.sort(Comparator.comparing(Placed::node).thenComparing(Placed::application));
    List<RMContainer> ending = new ArrayList<>();
    for (int i = round % 100; i < live.size(); i += 100) {
      ending.add(live.set(i, null).container());
    }
    live.removeIf(Objects::isNull);
    return ending;
  }

  private void complete(RMContainer container) {
    var status = ContainerStatus.newInstance(container.getContainerId(), ContainerState.COMPLETE, "", 0);
    cluster.scheduler.completedContainer(container, status, RMContainerEventType.FINISHED);
    // As a node's report does: a container that the scheduler never saw launched is otherwise kept on its node.
    cluster.scheduler.getSchedulerNode(container.getNodeId()).releaseContainer(container.getContainerId(), true);
  }
}
