package treadle.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.resource.DominantResourceCalculator;

/** Each scheduler's configuration: every limit lifted, and nothing switched on that the workload does not use. */
final class Settings {
  private Settings() {}

  static YarnConfiguration fair(Workload workload, Trial trial, Path folder) throws IOException {
    var xml = new StringBuilder("<allocations>");
    xml.append("<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>");
    xml.append("<queueMaxAMShareDefault>-1</queueMaxAMShareDefault>");
    for (var queue : workload.queues()) {
      xml.append("<queue name='%s'><weight>%s</weight></queue>".formatted(queue.name(), queue.weight()));
    }
    Path allocations = Files.writeString(folder.resolve("fair-scheduler.xml"), xml + "</allocations>");

    var conf = common(workload, FairScheduler.class, folder);
    String prefix = "yarn.scheduler.fair.";
    conf.set(prefix + "allocation.file", allocations.toString());
    conf.setBoolean(prefix + "assignmultiple", true);
    conf.setBoolean(prefix + "dynamic.max.assign", false);
    conf.setInt(prefix + "max.assign", trial.perHeartbeat());
    // Shares are refreshed between rounds instead, off the clock.
    conf.setInt(prefix + "update-interval-ms", Integer.MAX_VALUE);
    return conf;
  }

  static YarnConfiguration capacity(Workload workload, Trial trial, Path folder) {
    var conf = common(workload, CapacityScheduler.class, folder);
    String prefix = "yarn.scheduler.capacity.";
    conf.set(prefix + "resource-calculator", DominantResourceCalculator.class.getName());
    // Scheduling threads make up for slow heartbeats. Here heartbeats never pause, and the threads were slower.
    conf.setBoolean(prefix + "schedule-asynchronously.enable", false);
    conf.setBoolean(prefix + "per-node-heartbeat.multiple-assignments-enabled", true);
    conf.setInt(prefix + "per-node-heartbeat.maximum-container-assignments", trial.perHeartbeat());
    conf.setInt(prefix + "per-node-heartbeat.maximum-offswitch-assignments", Integer.MAX_VALUE);
    conf.setInt(prefix + "node-locality-delay", -1);
    conf.setInt(prefix + "maximum-applications", 10_000_000);
    conf.setFloat(prefix + "maximum-am-resource-percent", 1);
    conf.setStrings(prefix + "root.queues", workload.queues().stream().map(q -> q.name()).toArray(String[]::new));
    Set<String> labels = workload.labels();
    for (String label : labels) {
      conf.setInt(prefix + "root.accessible-node-labels." + label + ".capacity", 100);
    }
    for (var queue : workload.queues()) {
      String path = prefix + "root." + queue.name();
      conf.set(path + ".capacity", queue.weight() + "w");
      conf.setInt(path + ".user-limit-factor", -1);
      // A queue has a share only of the partitions that it uses, which spares YARN looking at the others.
      var used = new TreeSet<String>();
      workload.applications().stream()
          .filter(application -> application.queue().equals(queue.name()) && !application.label().isEmpty())
          .forEach(application -> used.add(application.label()));
      conf.set(path + ".accessible-node-labels", used.isEmpty() ? " " : String.join(",", used));
      for (String label : used) {
        conf.set(path + ".accessible-node-labels." + label + ".capacity", queue.weight() + "w");
      }
    }
    if (workload.applications().stream().anyMatch(Workload.Application::antiAffinity)) {
      String handler = trial.processorWindow() > 0 ? "placement-processor" : "scheduler";
      conf.set(YarnConfiguration.RM_PLACEMENT_CONSTRAINTS_HANDLER, handler);
    }
    return conf;
  }

  private static YarnConfiguration common(Workload workload, Class<?> scheduler, Path folder) {
    var conf = new YarnConfiguration();
    conf.set(YarnConfiguration.RM_SCHEDULER, scheduler.getName());
    conf.setInt(YarnConfiguration.RM_SCHEDULER_MAXIMUM_ALLOCATION_MB, 1 << 20);
    conf.setInt(YarnConfiguration.RM_SCHEDULER_MAXIMUM_ALLOCATION_VCORES, 1 << 10);
    conf.setBoolean(YarnConfiguration.RM_WORK_PRESERVING_RECOVERY_ENABLED, false);
    conf.setBoolean(YarnConfiguration.APPLICATION_HISTORY_SAVE_NON_AM_CONTAINER_META_INFO, false);
    conf.setInt(YarnConfiguration.YARN_DISPATCHER_CPU_MONITOR_SAMPLES_PER_MIN, 0);
    conf.setBoolean(YarnConfiguration.NODE_LABELS_ENABLED, !workload.labels().isEmpty());
    conf.set(YarnConfiguration.FS_NODE_ATTRIBUTE_STORE_ROOT_DIR, folder.resolve("attributes").toUri().toString());
    return conf;
  }
}
