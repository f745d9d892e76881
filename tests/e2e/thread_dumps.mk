# Tomcat 10 needs JDK 11.
TEST_PACKAGES += libtomcat9-java
