package org.openjdk.jmh.runner.options;

public class TimeValue {
    public native long convertTo(java.util.concurrent.TimeUnit unit);
}
