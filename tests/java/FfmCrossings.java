// requires JDK 21
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Java, C, Java, C through the foreign function API, which is a preview in JDK 21. */
public final class FfmCrossings {
    static final FunctionDescriptor UNARY = FunctionDescriptor.of(JAVA_LONG, JAVA_LONG);
    static MethodHandle leaf;

    public static void main(String[] args) throws Throwable {
        System.load(args[0]);
        leaf = link("ffm_leaf", UNARY);
        MethodHandle down = link("ffm_down", FunctionDescriptor.of(JAVA_LONG, ADDRESS, JAVA_LONG));
        MethodHandle up = MethodHandles.lookup().findStatic(FfmCrossings.class, "up", UNARY.toMethodType());
        MemorySegment stub = Linker.nativeLinker().upcallStub(up, UNARY, Arena.global());
        for (long i = 0; ; i++) {
            Subject.sink = (long) down.invokeExact(stub, Subject.sink);
            if (i == 1_000) {
                Subject.ready();
            }
        }
    }

    static MethodHandle link(String name, FunctionDescriptor type) {
        return Linker.nativeLinker().downcallHandle(SymbolLookup.loaderLookup().find(name).get(), type);
    }

    static long up(long x) {
        try {
            return (long) leaf.invokeExact(x) + 1;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }
}
