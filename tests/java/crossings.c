/* The native half of JniCrossings and FfmCrossings. */
#include <jni.h>

__attribute__((noipa)) static long grind(unsigned long x)
{
	for (int i = 0; i < 100; i++)
		x = x * x + 1;
	return x;
}

JNIEXPORT jlong JNICALL Java_JniCrossings_down(JNIEnv *env, jclass holder, jlong x)
{
	static jmethodID up;

	if (!up)
		up = (*env)->GetStaticMethodID(env, holder, "up", "(J)J");
	return (*env)->CallStaticLongMethod(env, holder, up, x) ^ 1;
}

JNIEXPORT jlong JNICALL Java_JniCrossings_leaf(JNIEnv *env, jclass holder, jlong x)
{
	return grind(x) ^ 1;
}

JNIEXPORT long ffm_down(long (*up)(long), long x)
{
	return up(x) ^ 1;
}

JNIEXPORT long ffm_leaf(long x)
{
	return grind(x) ^ 1;
}
