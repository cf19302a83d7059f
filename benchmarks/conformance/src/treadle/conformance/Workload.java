package treadle.conformance;

import java.security.PrivilegedExceptionAction;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationAttemptState;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** An application whose master runs in this process, with containers in every partition. */
final class Workload {
  private static final List<ContainerRequest> WANTED =
      List.of(
          request(1, 1024, 1, ""),
          request(1, 1024, 1, ""),
          request(2, 2048, 2, "gpu"),
          request(3, 3072, 1, "ssd"));

  private final YarnConfiguration settings;
  private final MiniCluster cluster;

  Workload(YarnConfiguration settings, MiniCluster cluster) {
    this.settings = settings;
    this.cluster = cluster;
  }

  void start() throws Exception {
    YarnClient client = cluster.run(YarnClient.createYarnClient(), settings);
    var context = client.createApplication().getApplicationSubmissionContext();
    context.setApplicationName("training");
    context.setQueue("root.research.ml");
    context.setUnmanagedAM(true);
    context.setAMContainerSpec(sleeper());
    ApplicationId id = client.submitApplication(context);
    while (!isLaunched(client, id)) {
      Thread.sleep(100);
    }
    var master = UserGroupInformation.createRemoteUser(id.toString());
    master.addToken(client.getAMRMToken(id));
    master.doAs((PrivilegedExceptionAction<Void>) this::runContainers);
  }

  private static boolean isLaunched(YarnClient client, ApplicationId id) throws Exception {
    var report = client.getApplicationReport(id);
    return report.getYarnApplicationState() == YarnApplicationState.ACCEPTED
        && client
                .getApplicationAttemptReport(report.getCurrentApplicationAttemptId())
                .getYarnApplicationAttemptState()
            == YarnApplicationAttemptState.LAUNCHED;
  }

  private Void runContainers() throws Exception {
    AMRMClient<ContainerRequest> scheduler = cluster.run(AMRMClient.createAMRMClient(), settings);
    NMClient nodes = cluster.run(NMClient.createNMClient(), settings);
    scheduler.registerApplicationMaster("localhost", 0, "");
    WANTED.forEach(scheduler::addContainerRequest);
    for (int started = 0; started < WANTED.size(); Thread.sleep(100)) {
      for (Container container : scheduler.allocate(0).getAllocatedContainers()) {
        nodes.startContainer(container, sleeper());
        started++;
      }
    }
    return null;
  }

  private static ContainerRequest request(int priority, int memory, int cores, String label) {
    return new ContainerRequest(
        Resource.newInstance(memory, cores), null, null, Priority.newInstance(priority), true, label);
  }

  private static ContainerLaunchContext sleeper() {
    return ContainerLaunchContext.newInstance(
        Map.of(), Map.of(), List.of("sleep 600"), Map.of(), null, Map.of());
  }
}
