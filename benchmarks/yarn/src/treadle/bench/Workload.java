package treadle.bench;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** A workload as yarn_peer.py writes it. Memory is in MiB, and an empty label means none. */
record Workload(List<Node> nodes, List<Queue> queues, List<Application> applications, int churnRounds) {
  record Node(String name, String rack, int cpu, long memory, String label) {}

  record Queue(String name, int weight) {}

  record Application(
      String name, String queue, int count, int cpu, long memory, String label, boolean antiAffinity) {}

  Set<String> labels() {
    return nodes.stream().map(Node::label).filter(label -> !label.isEmpty()).collect(Collectors.toSet());
  }

  int containers() {
    return applications.stream().mapToInt(Application::count).sum();
  }
}
