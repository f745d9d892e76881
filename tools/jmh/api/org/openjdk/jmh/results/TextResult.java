package org.openjdk.jmh.results;

public class TextResult extends Result<TextResult> {
    public TextResult(String text, String label) {}
}
