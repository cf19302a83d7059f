package treadle.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ExecutionTypeRequest;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.ResourceSizing;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.api.resource.PlacementConstraints;
import org.apache.hadoop.yarn.api.resource.PlacementConstraints.PlacementTargets;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.placement.ApplicationPlacementContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMAppImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.AbstractYarnScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ContainerUpdates;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.AppAttemptAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.NodeAddedSchedulerEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.Records;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/** A fresh scheduler that knows the workload's nodes and applications. Nothing is asked for yet. */
final class Cluster implements AutoCloseable {
  private static final String USER = "bench";
  private static final Priority PRIORITY = Priority.newInstance(0);

  record Job(Workload.Application application, SchedulerApplicationAttempt attempt) {
    ApplicationAttemptId id() {
      return attempt.getApplicationAttemptId();
    }

    /** A request for this many containers, no two on one node. */
    SchedulingRequest apart(int count) {
      String tag = application.name();
      return SchedulingRequest.newBuilder()
          .allocationRequestId(0)
          .priority(PRIORITY)
          .executionType(ExecutionTypeRequest.newInstance())
          .allocationTags(Set.of(tag))
          .resourceSizing(ResourceSizing.newInstance(count, size()))
          .placementConstraintExpression(
              PlacementConstraints.targetNotIn(PlacementConstraints.NODE, PlacementTargets.allocationTag(tag))
                  .build())
          .build();
    }

    Resource size() {
      return Resource.newInstance(application.memory(), application.cpu());
    }
  }

  final RMContext context;
  final AbstractYarnScheduler<?, ?> scheduler;
  final List<SchedulerNode> nodes = new ArrayList<>();
  final List<Job> jobs = new ArrayList<>();
  private final ResourceManager manager = new BareResourceManager();

  Cluster(Workload workload, YarnConfiguration conf) throws IOException {
    DefaultMetricsSystem.setMiniClusterMode(true);
    ResourceUtils.resetResourceTypes(conf); // or the default 8 GiB maximum would shrink the requests
    // The Capacity Scheduler updates every queue for each new node, so the queues come last to shorten set-up.
    var oneQueue = new YarnConfiguration(conf);
    oneQueue.set("yarn.scheduler.capacity.root.queues", workload.queues().get(0).name());
    manager.init(oneQueue);
    context = manager.getRMContext();
    scheduler = (AbstractYarnScheduler<?, ?>) manager.getResourceScheduler();
    scheduler.start();
    if (!workload.labels().isEmpty()) {
      context.getNodeLabelManager().addToCluserNodeLabelsWithDefaultExclusivity(workload.labels());
    }
    for (var node : workload.nodes()) {
      add(node);
    }
    scheduler.reinitialize(conf, context);
    for (var application : workload.applications()) {
      add(application, conf);
    }
  }

  private void add(Workload.Node node) throws IOException {
    var id = NodeId.newInstance(node.name(), 1);
    if (!node.label().isEmpty()) {
      context.getNodeLabelManager().addLabelsToNode(Map.of(id, Set.of(node.label())));
    }
    var size = Resource.newInstance(node.memory(), node.cpu());
    var rmNode = new RMNodeImpl(id, context, node.name(), 1, 2, new NodeBase(node.name(), node.rack()), size, "") {
      // No node manager registers it, and the Capacity Scheduler commits only to running nodes.
      @Override
      public NodeState getState() {
        return NodeState.RUNNING;
      }
    };
    context.getRMNodes().put(id, rmNode);
    scheduler.handle(new NodeAddedSchedulerEvent(rmNode));
    nodes.add(scheduler.getSchedulerNode(id));
  }

  private void add(Workload.Application application, YarnConfiguration conf) {
    var id = ApplicationId.newInstance(1, jobs.size() + 1);
    String queue = "root." + application.queue();
    // An unmanaged master needs no container of its own, so YARN places the workload and nothing more.
    var submission = Records.newRecord(ApplicationSubmissionContext.class);
    submission.setApplicationId(id);
    submission.setUnmanagedAM(true);
    // Without a stated size it would still count against the limit on masters, and keep applications waiting.
    var master = List.of(ResourceRequest.newInstance(PRIORITY, ResourceRequest.ANY, Resource.newInstance(0, 0), 1));
    context.getRMApps().put(id, new RMAppImpl(
        id, context, conf, application.name(), USER, queue, submission, scheduler, null, 0, "", Set.of(), master));
    scheduler.handle(new AppAddedSchedulerEvent(id, queue, USER, new ApplicationPlacementContext(queue)));
    var attempt = ApplicationAttemptId.newInstance(id, 1);
    scheduler.handle(new AppAttemptAddedSchedulerEvent(attempt, false));
    jobs.add(new Job(application, Objects.requireNonNull(scheduler.getApplicationAttempt(attempt), "rejected")));
  }

  /** Hands every application's request to the scheduler, which places nothing until a node reports. */
  void ask() {
    for (Job job : jobs) {
      var application = job.application();
      List<ResourceRequest> plain = new ArrayList<>();
      List<SchedulingRequest> constrained = null;
      if (application.antiAffinity()) {
        constrained = List.of(job.apart(application.count()));
      } else {
        plain.add(ResourceRequest.newInstance(
            PRIORITY, ResourceRequest.ANY, job.size(), application.count(), true, application.label()));
      }
      scheduler.allocate(job.id(), plain, constrained, List.of(), null, null, new ContainerUpdates());
    }
  }

  void refreshShares() {
    if (scheduler instanceof FairScheduler fair) {
      fair.update();
    }
  }

  @Override
  public void close() {
    manager.stop();
    scheduler.stop();
    // These are static, and would carry one run's queues into the next.
    QueueMetrics.clearQueueMetrics();
    DefaultMetricsSystem.shutdown();
  }
}
