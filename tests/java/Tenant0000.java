import java.util.function.LongUnaryOperator;

/** The template of the classes that come and go in a small code cache. */
public final class Tenant0000 implements LongUnaryOperator {
    @Override
    public long applyAsLong(long x) {
        return work0000(x) + 1;
    }

    static long work0000(long x) {
        for (int i = 0; i < 400; i++) {
            x = x * x + 1;
        }
        return x;
    }
}
