package treadle.conformance;

import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * A ResourceManager, three NodeManagers and a running application, all on loopback.
 *
 * <p>Takes a scratch folder. Prints the ResourceManager's web address once the application has its
 * containers, and stops when standard input closes.
 */
public final class MiniCluster {
  private static final List<String> HOSTS = List.of("plain.test", "ssd.test", "gpu.test");

  private final Deque<Service> services = new ArrayDeque<>();

  public static void main(String[] arguments) {
    MiniCluster cluster = new MiniCluster();
    int status = 0;
    try {
      System.out.println(cluster.start(Path.of(arguments[0])));
      System.in.readAllBytes();
    } catch (Exception error) {
      error.printStackTrace();
      status = 1;
    }
    cluster.services.forEach(Service::stop);
    System.exit(status);
  }

  private String start(Path folder) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    YarnConfiguration settings = new YarnConfiguration();
    settings.set("yarn.node-labels.fs-store.root-dir", folder.resolve("labels").toUri().toString());
    settings.set(
        "yarn.node-attribute.fs-store.root-dir", folder.resolve("attributes").toUri().toString());
    ResourceManager manager = run(new ResourceManager(), settings);
    var labels = manager.getRMContext().getNodeLabelManager();
    labels.addToCluserNodeLabels(
        List.of(NodeLabel.newInstance("gpu", true), NodeLabel.newInstance("ssd", false)));
    labels.replaceLabelsOnNode(
        Map.of(
            NodeId.newInstance("gpu.test", 0), Set.of("gpu"),
            NodeId.newInstance("ssd.test", 0), Set.of("ssd")));
    YarnConfiguration bound = new YarnConfiguration(manager.getConfig());
    for (String host : HOSTS) {
      run(new NodeManager(), nodeSettings(bound, host, folder.resolve(host)));
    }
    new Workload(bound, this).start();
    return "http://" + bound.get(YarnConfiguration.RM_WEBAPP_ADDRESS);
  }

  /** Starts a service, and stops it at the end, before those that were started earlier. */
  <S extends Service> S run(S service, YarnConfiguration settings) {
    services.push(service);
    service.init(settings);
    service.start();
    return service;
  }

  private static YarnConfiguration nodeSettings(YarnConfiguration shared, String host, Path folder) {
    YarnConfiguration settings = new YarnConfiguration(shared);
    for (String address : List.of("address", "localizer.address", "webapp.address")) {
      settings.set("yarn.nodemanager." + address, host + ":0");
    }
    settings.set(YarnConfiguration.NM_LOCAL_DIRS, folder.resolve("local").toString());
    settings.set(YarnConfiguration.NM_LOG_DIRS, folder.resolve("logs").toString());
    return settings;
  }
}
