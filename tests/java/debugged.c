/* The native half of Debugged and Evicted. */
#include <jni.h>

enum {
	NOTHING,
	STOP,
	CRASH
};

static int *volatile nowhere;

__attribute__((noipa)) static void stop_here(void)
{
}

__attribute__((noipa)) static void crash_here(void)
{
	*nowhere = 1;
}

JNIEXPORT void JNICALL Java_Debugged_down(JNIEnv *env, jclass holder)
{
	(*env)->CallStaticVoidMethod(env, holder,
				     (*env)->GetStaticMethodID(env, holder, "up", "()V"));
	(*env)->ExceptionCheck(env);
}

JNIEXPORT void JNICALL Java_Debugged_leaf(JNIEnv *env, jclass holder, jint what)
{
	if (what == STOP)
		stop_here();
	if (what == CRASH)
		crash_here();
	__asm__ volatile(""); /* no tail call */
}

JNIEXPORT void JNICALL Java_Evicted_leaf(JNIEnv *env, jclass holder, jint what)
{
	if (what == STOP)
		stop_here();
}
