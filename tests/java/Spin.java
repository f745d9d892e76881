/** Burns one core in {@code main -> outer -> hot} until it is killed, or for SECONDS. */
public final class Spin {
    private static volatile long sink;

    public static void main(String[] args) {
        double seconds = args.length > 0 ? Double.parseDouble(args[0]) : 600;
        long end = System.nanoTime() + (long) (seconds * 1e9);
        System.out.println("ready");
        while (System.nanoTime() < end) {
            sink = outer(sink | 1);
        }
    }

    private static long outer(long x) {
        return hot(x) + 1;
    }

    private static long hot(long x) {
        for (long i = 0; i < 100_000; i++) {
            x = x * 6364136223846793005L + (x >>> 29);
        }
        return x;
    }
}
