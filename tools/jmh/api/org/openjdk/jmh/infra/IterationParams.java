package org.openjdk.jmh.infra;

public final class IterationParams {
    public native org.openjdk.jmh.runner.IterationType getType();
    public native org.openjdk.jmh.runner.options.TimeValue getTime();
    public native int getCount();
}
