/* Loads the BPF programs, opens their events, and hands over what they record in time order. */
#pragma once

#include "base/error.h"
#include "capture/image_events.h"
#include "capture/sample.h"

struct capture_options {
	enum scope scope;
	const char *cgroup; /* for SCOPE_CGROUP */
	uint64_t period_ns;
	size_t stack_limit;
	bool wake_on_image_events;
};

/* What a call is given is valid only during that call. */
struct capture_handler {
	void (*sample)(void *context, const struct sample *sample);
	void (*fork)(void *context, uint32_t parent, uint32_t child);
	void (*exec)(void *context, uint32_t pid); /* has ended; IMAGE_EXEC is its beginning */
	void (*exit)(void *context, uint32_t pid);
	void (*image)(void *context, const struct image_event *event); /* of any process at all */
	void *context;
};

struct capture;

/* Nothing is pinned: all of it leaves the kernel with this process, however that ends. */
int capture_open(const struct capture_options *options, struct capture **out, struct error *err);
void capture_free(struct capture *capture); /* accepts NULL */

/* Adds a process to the scope, or says how to sample one that a wider scope takes in. */
int capture_add_process(struct capture *capture, uint32_t pid, const struct process_config *config);
/* The same, but never revives a pid that has left a scope of listed processes. */
void capture_configure(struct capture *capture, uint32_t pid, const struct process_config *config);

void capture_set_sampling(struct capture *capture, bool on);
/* Call every second or two, to follow CPUs that come and go. */
void capture_rescan_cpus(struct capture *capture);

/* Polls readable when draining should not wait for its timer. */
int capture_wake_fd(const struct capture *capture);
/* Hands over everything recorded before this call. */
void capture_drain(struct capture *capture, const struct capture_handler *handler);

struct capture_counters capture_read_counters(const struct capture *capture);
