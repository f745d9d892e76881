package org.openjdk.jmh.infra;

public final class BenchmarkParams {
    public native String getBenchmark();
    public native org.openjdk.jmh.annotations.Mode getMode();
    public native java.util.Collection<String> getParamsKeys();
    public native String getParam(String key);
    public native java.util.concurrent.TimeUnit getTimeUnit();
    public native int getThreads();
    public native int getForks();
    public native int getWarmupForks();
    public native boolean shouldSynchIterations();
}
