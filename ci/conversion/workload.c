/* What the converters' recordings are made of: `workload MODE`, as root, in a guest with two CPUs. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define MUST(call) must((call), #call)

static long must(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

/* Burns 10 ms at the bottom of `depth` frames, with a page fault on the way. */
static void spin(int depth)
{
	struct timespec start, now;

	if (depth) {
		spin(depth - 1);
		return;
	}
	*(char *)mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
	clock_gettime(CLOCK_MONOTONIC, &start);
	do {
		for (volatile int i = 0; i < 20000; i++)
			;
		clock_gettime(CLOCK_MONOTONIC, &now);
	} while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 10000000);
}

static void work(void)
{
	for (int depth = 0; depth < 6; depth++)
		spin(depth);
	open("/no/such/file", O_RDONLY);
	usleep(1000);
}

/* One process on each CPU at once, so that the file is out of time order. */
static void tasks(const char *self)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		if (MUST(fork()))
			continue;
		move_to(cpu);
		if (cpu)
			MUST(unshare(CLONE_NEWUTS | CLONE_NEWIPC));
		MUST(execl(self, self, "work", NULL));
	}
	while (wait(NULL) > 0)
		;
}

static void take_names(const char *const *odd)
{
	for (size_t i = 0; odd[i]; i++) {
		char path[64];
		int file;

		MUST(prctl(PR_SET_NAME, odd[i]));
		snprintf(path, sizeof(path), "/run/suite/map %s", odd[i]);
		file = MUST(open(path, O_RDWR | O_CREAT, 0700));
		mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
		spin(0);
	}
}

/* No byte of this address is zero, so nothing ends it where a tracepoint stores it as u8[4]. */
static void connection(void)
{
	struct sockaddr_in address = { AF_INET, htons(9), { inet_addr("127.65.66.67") } };
	int client = MUST(socket(AF_INET, SOCK_STREAM, 0));

	/* Over the guest's loopback, the socket connects to itself. */
	MUST(bind(client, (void *)&address, sizeof(address)));
	MUST(connect(client, (void *)&address, sizeof(address)));
}

static int bpf(int command, union bpf_attr attr)
{
	return MUST(syscall(SYS_bpf, command, &attr, sizeof(attr)));
}

/* The one event of the perf that started this process. */
static int recorded_event(void)
{
	int parent = MUST(syscall(SYS_pidfd_open, getppid(), 0));

	for (int fd = 0; fd < 64; fd++) {
		char path[64], link[64] = "";

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", getppid(), fd);
		if (readlink(path, link, sizeof(link) - 1) > 0 && strstr(link, "[perf_event]"))
			return MUST(syscall(SYS_pidfd_getfd, parent, fd, 0));
	}
	errx(1, "the parent has no perf event");
}

/* A socket filter writes a tag and the packet to the event, for packets of many sizes. */
static void bpf_output(void)
{
	int key = 0, event = recorded_event();
	int map = bpf(BPF_MAP_CREATE, (union bpf_attr){
		.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY, .key_size = 4, .value_size = 4, .max_entries = 1,
	});
	struct bpf_insn code[] = {
		{ BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -4, 0xb0f0cafe },
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, map },
		{ 0 },
		/* The flags: the packet's length in the high half, and index 0. */
		{ BPF_LDX | BPF_MEM | BPF_W, BPF_REG_3, BPF_REG_1, 0, 0 },
		{ BPF_ALU64 | BPF_LSH | BPF_K, BPF_REG_3, 0, 0, 32 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10, 0, 0 },
		{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_4, 0, 0, -4 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_5, 0, 0, 4 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_perf_event_output },
		{ BPF_JMP | BPF_EXIT },
	};
	/* The kernel offers that helper only to a program that declares a licence compatible with its. */
	int program = bpf(BPF_PROG_LOAD, (union bpf_attr){
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insns = (uintptr_t)code, .insn_cnt = COUNT(code),
		.license = (uintptr_t)"Dual MIT/GPL",
	});
	unsigned char packet[64];

	bpf(BPF_MAP_UPDATE_ELEM, (union bpf_attr){
		.map_fd = map, .key = (uintptr_t)&key, .value = (uintptr_t)&event,
	});
	for (size_t size = 14; size <= sizeof(packet); size++) {
		for (size_t i = 0; i < size; i++)
			packet[i] = size * 7 + i * 13;
		move_to(size % 2);
		bpf(BPF_PROG_TEST_RUN, (union bpf_attr){
			.test = { .prog_fd = program, .data_in = (uintptr_t)packet, .data_size_in = size },
		});
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";

	if (!strcmp(mode, "tasks"))
		tasks(argv[0]);
	else if (!strcmp(mode, "work"))
		work();
	else if (!strcmp(mode, "names"))
		take_names((const char *[]){ "say \"hi\"", "back\\slash", "two\nlines", "a, b = { }", "", NULL });
	else if (!strcmp(mode, "not-ascii"))
		take_names((const char *[]){ "\xff\xfe bytes", "caf\xc3\xa9", "cut \xe2\x82", NULL });
	else if (!strcmp(mode, "connection"))
		connection();
	else if (!strcmp(mode, "bpf-output"))
		bpf_output();
	else
		errx(2, "usage: workload tasks|work|names|not-ascii|connection|bpf-output");
	return 0;
}
