import java.nio.file.Path;
import jdk.jfr.consumer.RecordingFile;

/** Formats every event of each file as `jfr print` does, and prints their number or the failure. */
public class ReadEach {
    public static void main(String[] files) {
        for (String file : files) {
            try (RecordingFile recording = new RecordingFile(Path.of(file))) {
                long events = 0;
                for (; recording.hasMoreEvents(); events++) {
                    recording.readEvent().toString();
                }
                System.out.println(events);
            } catch (Throwable failure) {
                System.out.println(failure.toString().replace('\n', ' '));
            }
        }
    }
}
