import java.util.function.LongUnaryOperator;

/** The template of the classes that come and go in a small code cache. */
public final class Tenant0000 implements LongUnaryOperator {
    /** Keeps a compiler from sharing code between two tenants that it inlines side by side. */
    static final long KEY = Long.parseLong("0000") + 1;

    @Override
    public long applyAsLong(long x) {
        return work0000(x) + KEY;
    }

    static long work0000(long x) {
        for (int i = 0; i < 400; i++) {
            x = x * x + KEY;
        }
        return x;
    }
}
