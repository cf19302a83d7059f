package treadle.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Path;
import org.apache.log4j.Level;
import org.apache.log4j.LogManager;

/**
 * Usage: Main SYSTEM FOLDER, where FOLDER holds workload.json and takes scratch files. Each line of input is a
 * Trial and is answered by a line with its Outcome, so that one warm JVM serves every run.
 */
public final class Main {
  public static void main(String[] arguments) {
    // Hadoop leaves threads behind that would keep the JVM alive, hence the explicit exits.
    try {
      serve(arguments[0].equals("yarn-fair"), Path.of(arguments[1]));
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private static void serve(boolean fair, Path folder) throws Exception {
    LogManager.getLoggerRepository().setThreshold(Level.OFF);
    var json = new ObjectMapper().setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE);
    var workload = json.readValue(folder.resolve("workload.json").toFile(), Workload.class);
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      var trial = json.readValue(line, Trial.class);
      var settings = fair ? Settings.fair(workload, trial, folder) : Settings.capacity(workload, trial, folder);
      try (var cluster = new Cluster(workload, settings)) {
        System.out.println(json.writeValueAsString(new Run(workload, trial, cluster).play()));
      }
    }
  }
}
