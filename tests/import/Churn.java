import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** Fills a small heap with garbage and survivors, then prints how many collections the JVM counted. */
public class Churn {
    public static void main(String[] arguments) {
        byte[][] live = new byte[6000][];
        for (int i = 0; i < 150_000; i++) {
            live[(int) (i * 7919L % live.length)] = new byte[i % 30_000 == 0 ? 3_000_000 : 4000];
            if (i == 100_000) {
                System.gc();
            }
        }
        long collections = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            collections += collector.getCollectionCount();
        }
        System.err.println("collections " + collections);
    }
}
