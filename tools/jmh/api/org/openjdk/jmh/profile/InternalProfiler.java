package org.openjdk.jmh.profile;

import java.util.Collection;
import org.openjdk.jmh.infra.*;
import org.openjdk.jmh.results.*;

public interface InternalProfiler extends Profiler {
    void beforeIteration(BenchmarkParams benchmark, IterationParams iteration);
    Collection<? extends Result> afterIteration(
            BenchmarkParams benchmark, IterationParams iteration, IterationResult result);
}
