import org.jprof.jmh.JprofProfiler;
import org.openjdk.jmh.profile.ProfilerException;

/** JMH takes a class's whole name after -prof, so this one is short and has no package. */
public final class jprof extends JprofProfiler {
    /** For the ServiceLoader, which only wants the class. To fail here would hide every other profiler. */
    public jprof() {}

    public jprof(String options) throws ProfilerException {
        super(options);
    }
}
