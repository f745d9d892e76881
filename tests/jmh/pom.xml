<!-- JMH, and the annotation processor that generates a benchmark's loops. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>jprof</groupId>
  <artifactId>jmh</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-generator-annprocess</artifactId>
      <version>1.37</version>
    </dependency>
  </dependencies>
</project>
