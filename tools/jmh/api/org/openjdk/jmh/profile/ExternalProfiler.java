package org.openjdk.jmh.profile;

import java.util.Collection;
import org.openjdk.jmh.infra.*;
import org.openjdk.jmh.results.*;

public interface ExternalProfiler extends Profiler {
    Collection<String> addJVMInvokeOptions(BenchmarkParams benchmark);
    Collection<String> addJVMOptions(BenchmarkParams benchmark);
    void beforeTrial(BenchmarkParams benchmark);
    Collection<? extends Result> afterTrial(BenchmarkResult result, long pid, java.io.File out, java.io.File err);
    boolean allowPrintOut();
    boolean allowPrintErr();
}
