package org.openjdk.jmh.results;

public class BenchmarkResult {
    public native org.openjdk.jmh.infra.BenchmarkParams getParams();
}
