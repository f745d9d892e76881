/* The native half of Attaching.java. */
#include <jni.h>
#include <pthread.h>

static void *attach_and_allocate(void *context)
{
	JavaVM *jvm = context;
	JavaVMAttachArgs named = { JNI_VERSION_1_8, "main", NULL };
	JNIEnv *env;

	(*jvm)->AttachCurrentThread(jvm, (void **)&env, &named);

	jclass class = (*env)->FindClass(env, "Attaching");

	(*env)->CallStaticVoidMethod(env, class,
				     (*env)->GetStaticMethodID(env, class, "allocate", "()V"));
	(*jvm)->DetachCurrentThread(jvm);
	return NULL;
}

JNIEXPORT void JNICALL Java_Attaching_runOnNewThread(JNIEnv *env, jclass class)
{
	pthread_t thread;
	JavaVM *jvm;

	(void)class;
	(*env)->GetJavaVM(env, &jvm);
	pthread_create(&thread, NULL, attach_and_allocate, jvm);
	pthread_join(thread, NULL);
}
