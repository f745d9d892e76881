package org.openjdk.jmh.results;

public class IterationResult {
    public native java.util.Collection<Result> getRawPrimaryResults();
}
