<!-- Mission Control's parser, which judges the recordings that jprof writes. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>jprof</groupId>
  <artifactId>jmc</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.openjdk.jmc</groupId>
      <artifactId>flightrecorder</artifactId>
      <version>9.1.2</version>
    </dependency>
  </dependencies>
</project>
