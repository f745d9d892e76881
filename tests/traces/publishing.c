/* The thread-local variable of OTEP 4947, to be built with each model of TLS. */
#ifdef BALLAST
/* Too much for the room that a loader keeps for libraries that come late. */
__thread char ballast[64 * 1024];
#endif
__thread char first = 1;
__thread void *otel_thread_ctx_v1 __attribute__((aligned(32)));

void attach(void *record);

void attach(void *record)
{
	otel_thread_ctx_v1 = record;
}
