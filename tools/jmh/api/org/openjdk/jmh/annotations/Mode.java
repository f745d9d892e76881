package org.openjdk.jmh.annotations;

public enum Mode {
    SingleShotTime;

    public native String shortLabel();
}
