/* An application that does as it is told. Each line of its input is a JSON list, a command's name and its
 * operands, and gets a line of JSON in return. It knows only the public header. Buffers hold cl_uint. */
#include <hone/hone.h>

#include <jansson.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { MOST_BUFFERS = 64, MOST_WORDS = 16384, THREADS = 4 };

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static hone_job *job;
static hone_kernel *kernel;
static const hone_config *first_config; /* the kernel's, before any refresh */
static cl_mem buffers[MOST_BUFFERS];
static size_t buffer_count;
static _Alignas(4096) cl_uint host_memory[MOST_WORDS];
static volatile sig_atomic_t last_signal;

static const json_t *operands;

static size_t number(size_t index)
{
    return json_integer_value(json_array_get(operands, index));
}

static const char *text(size_t index)
{
    return json_string_value(json_array_get(operands, index));
}

static json_t *outcome(cl_int status)
{
    return json_pack("{s:i, s:s}", "status", status, "error", hone_last_error());
}

static json_t *describe(const hone_config *config, cl_int status)
{
    json_t *reply = outcome(status);
    if (config)
        json_object_update_new(reply, json_pack("{s:i, s:s, s:o}", "match", hone_config_match(config),
                                                "reason", hone_config_reason(config), "json",
                                                json_loads(hone_config_json(config), 0, NULL)));
    return reply;
}

static void need_context(void)
{
    if (!context) {
        context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        queue = clCreateCommandQueue(context, device, 0, NULL);
    }
}

/* PATH */
static json_t *do_open(void)
{
    cl_int status;
    hone_job_release(job);
    job = hone_job_open(text(0), &status);
    return outcome(status);
}

/* TEXT FOLDER */
static json_t *do_parse(void)
{
    cl_int status;
    hone_job_release(job);
    job = hone_job_parse(text(0), text(1), &status);
    return outcome(status);
}

/* NAME VALUE */
static json_t *do_problem(void)
{
    const json_t *value = json_array_get(operands, 1);
    return outcome(json_is_real(value) ? hone_job_set_problem_real(job, text(0), json_real_value(value))
                                       : hone_job_set_problem(job, text(0), json_integer_value(value)));
}

/* OPTION VALUE */
static json_t *do_option(void)
{
    return outcome(hone_job_set_option(job, number(0), (cl_long)number(1)));
}

static json_t *do_lookup(void)
{
    cl_int status;
    hone_config *config = hone_lookup(job, device, &status);
    json_t *reply = describe(config, status);
    hone_config_release(config);
    return reply;
}

/* PATH [N...] TUNE_ON_MISS: the matches */
static json_t *do_many(void)
{
    const json_t *sizes = json_array_get(operands, 1);
    size_t count = json_array_size(sizes);
    static hone_job *jobs[MOST_WORDS];
    static hone_config *configs[MOST_WORDS];
    for (size_t i = 0; i < count; i++) {
        jobs[i] = hone_job_open(text(0), NULL);
        hone_job_set_problem(jobs[i], "n", json_integer_value(json_array_get(sizes, i)));
        hone_job_set_option(jobs[i], HONE_TIMEOUT_MS, 60000);
        hone_job_set_option(jobs[i], HONE_TUNE_ON_MISS, (cl_long)number(2));
        configs[i] = NULL;
    }
    json_t *reply = outcome(hone_lookup_many((const hone_job *const *)jobs, count, device, configs));
    json_t *matches = json_array();
    for (size_t i = 0; i < count; i++) {
        hone_job_release(jobs[i]);
        json_array_append_new(matches,
                              configs[i] ? json_integer(hone_config_match(configs[i])) : json_null());
        hone_config_release(configs[i]);
    }
    json_object_set_new(reply, "matches", matches);
    return reply;
}

/* Through a config, which is released at once, as is the job. */
static json_t *do_create(void)
{
    need_context();
    cl_int status;
    hone_config *config = hone_lookup(job, device, NULL);
    hone_job_release(job);
    job = NULL;
    hone_kernel_release(kernel);
    kernel = hone_kernel_from_config(context, config, &status);
    hone_config_release(config);
    return describe(first_config = hone_kernel_config(kernel), status);
}

/* NAME */
static json_t *do_parameter(void)
{
    cl_long whole = -1;
    double real = -1;
    cl_int whole_status = hone_config_int(hone_kernel_config(kernel), text(0), &whole);
    cl_int real_status = hone_config_real(hone_kernel_config(kernel), text(0), &real);
    return json_pack("[i, I, i, f]", whole_status, (json_int_t)whole, real_status, real);
}

static json_t *keep(cl_mem buffer)
{
    if (!buffer || buffer_count == MOST_BUFFERS)
        return NULL;
    buffers[buffer_count] = buffer;
    return json_integer((json_int_t)buffer_count++);
}

/* COUNT: holds 1, 2, 3 and so on */
static json_t *do_buffer(void)
{
    need_context();
    cl_uint words[MOST_WORDS];
    for (size_t i = 0; i < MOST_WORDS; i++)
        words[i] = i + 1;
    return keep(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, number(0) * sizeof(cl_uint), words, NULL));
}

/* PARENT FIRST COUNT */
static json_t *do_sub_buffer(void)
{
    cl_buffer_region region = {number(1) * sizeof(cl_uint), number(2) * sizeof(cl_uint)};
    return keep(clCreateSubBuffer(buffers[number(0)], 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL));
}

/* FIRST COUNT: in one block of the host's memory */
static json_t *do_host_buffer(void)
{
    need_context();
    for (size_t i = 0; i < number(1); i++)
        host_memory[number(0) + i] = i + 1;
    return keep(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, number(1) * sizeof(cl_uint),
                               host_memory + number(0), NULL));
}

/* BUFFER COUNT */
static json_t *do_read(void)
{
    cl_uint words[MOST_WORDS];
    if (clEnqueueReadBuffer(queue, buffers[number(0)], CL_TRUE, 0, number(1) * sizeof *words, words, 0, NULL,
                            NULL))
        return NULL;
    json_t *list = json_array();
    for (size_t i = 0; i < number(1); i++)
        json_array_append_new(list, json_integer(words[i]));
    return list;
}

/* INDEX KIND VALUE, where KIND is "buffer", "int", "long" or "local" */
static json_t *do_set(void)
{
    cl_long value = (cl_long)number(2);
    if (strcmp(text(1), "buffer") == 0)
        return outcome(hone_set_arg(kernel, number(0), sizeof(cl_mem), &buffers[value]));
    if (strcmp(text(1), "int") == 0)
        return outcome(hone_set_arg(kernel, number(0), sizeof(cl_int), &(cl_int){(cl_int)value}));
    if (strcmp(text(1), "long") == 0)
        return outcome(hone_set_arg(kernel, number(0), sizeof value, &value));
    return outcome(hone_set_arg(kernel, number(0), value, NULL));
}

/* [GLOBAL LOCAL OFFSET], where 0 stands for NULL */
static json_t *do_enqueue(void)
{
    size_t global = number(0), local = number(1), offset = number(2);
    cl_event event = NULL;
    cl_int status = json_array_size(operands)
                        ? hone_enqueue_range(kernel, queue, 1, offset ? &offset : NULL,
                                             global ? &global : NULL, local ? &local : NULL, 0, NULL, &event)
                        : hone_enqueue(kernel, queue, 0, NULL, &event);
    if (status == CL_SUCCESS) {
        status = clWaitForEvents(1, &event);
        clReleaseEvent(event);
    }
    const char *why;
    hone_variant variant = hone_kernel_last_variant(kernel, &why);
    json_t *reply = outcome(status);
    json_object_update_new(reply, json_pack("{s:i, s:s}", "variant", variant, "why", why));
    return reply;
}

static json_t *do_refresh(void)
{
    int changed = hone_kernel_refresh(kernel);
    json_t *reply = describe(hone_kernel_config(kernel), CL_SUCCESS);
    json_object_update_new(
        reply, json_pack("{s:i, s:i}", "changed", changed, "first_match", hone_config_match(first_config)));
    return reply;
}

static atomic_int failures, refreshes;

static void *churn(void *unused)
{
    for (size_t round = 0; round < number(0); round++) {
        failures += hone_job_set_problem(job, "n", (cl_long)number(1)) != CL_SUCCESS;
        hone_kernel *own = round % 8 ? NULL : hone_kernel_create(context, device, job, NULL);
        failures += round % 8 == 0 && hone_config_match(hone_kernel_config(own)) != HONE_MATCH_EXACT;
        refreshes += hone_kernel_refresh(kernel);
        failures += !strstr(hone_config_json(hone_kernel_config(kernel)), "\"exact\"");
        failures += hone_enqueue(kernel, queue, 0, NULL, NULL) != CL_SUCCESS;
        hone_kernel_release(own);

        char wanted[64];
        cl_uint index = 1000 + (cl_uint)(pthread_self() >> 12) % 1000003;
        snprintf(wanted, sizeof wanted, "no argument %u", index);
        failures += hone_set_arg(kernel, index, 0, NULL) != CL_INVALID_ARG_INDEX ||
                    !strstr(hone_last_error(), wanted);
    }
    return unused;
}

/* ROUNDS N: threads share the job and the kernel, and each launches once a round. */
static json_t *do_threads(void)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, NULL);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return json_pack("{s:i, s:i, s:i}", "threads", THREADS, "failures", failures, "refreshes", refreshes);
}

/* What each function makes of NULL. */
static json_t *do_nulls(void)
{
    need_context();
    cl_int opened, parsed, looked_up, no_device, created, no_context;
    hone_job_open(NULL, &opened);
    hone_job_parse(NULL, NULL, &parsed);
    hone_lookup(NULL, device, &looked_up);
    hone_lookup(job, NULL, &no_device);
    hone_kernel_from_config(context, NULL, &created);
    hone_kernel_create(NULL, device, job, &no_context);
    hone_job_release(NULL);
    hone_config_release(NULL);
    hone_kernel_release(NULL);
    return json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:s, s:b, s:s}",
                     "open", opened, "parse", parsed, "lookup", looked_up, "no device", no_device, "create",
                     created, "no context", no_context, "no lists", hone_lookup_many(NULL, 1, device, NULL),
                     "no jobs", hone_lookup_many(NULL, 0, device, NULL), "tune",
                     hone_tune(NULL, NULL, NULL, NULL), "data", hone_job_set_data(job, "x", NULL, 4),
                     "refresh", hone_kernel_refresh(NULL), "match", hone_config_match(NULL), "variant",
                     hone_kernel_last_variant(NULL, NULL), "json", hone_config_json(NULL), "config",
                     hone_kernel_config(NULL) != NULL, "version", hone_version());
}

static void note_signal(int number)
{
    last_signal = number;
}

/* The last one that came since the first such command, or 0. */
static json_t *do_signals(void)
{
    static const int watched[] = {SIGPIPE, SIGCHLD, SIGALRM, SIGIO, SIGURG, SIGUSR1, SIGUSR2, SIGHUP};
    for (size_t i = 0; i < sizeof watched / sizeof *watched; i++)
        sigaction(watched[i], &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    return json_integer(last_signal);
}

/* MILLISECONDS: then exits, releasing nothing. */
static json_t *do_exit(void)
{
    nanosleep(&(struct timespec){0, (long)number(0) * 1000000}, NULL);
    exit(0);
}

static json_t *obey(json_t *line)
{
    static const struct {
        const char *name;
        json_t *(*run)(void);
    } commands[] = {
        {"open", do_open},
        {"parse", do_parse},
        {"problem", do_problem},
        {"option", do_option},
        {"lookup", do_lookup},
        {"many", do_many},
        {"create", do_create},
        {"parameter", do_parameter},
        {"buffer", do_buffer},
        {"sub_buffer", do_sub_buffer},
        {"host_buffer", do_host_buffer},
        {"read", do_read},
        {"set", do_set},
        {"enqueue", do_enqueue},
        {"refresh", do_refresh},
        {"threads", do_threads},
        {"nulls", do_nulls},
        {"signals", do_signals},
        {"exit", do_exit},
    };
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(commands[i].name, json_string_value(json_array_get(line, 0))) == 0) {
            json_array_remove(line, 0);
            operands = line;
            return commands[i].run();
        }
    }
    return NULL;
}

int main(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    clGetPlatformIDs(16, platforms, &count);
    for (cl_uint i = 0; i < count && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    for (json_t *line; (line = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(line)) {
        json_t *reply = obey(line);
        if (json_dumpf(reply, stdout, JSON_ENCODE_ANY) < 0 || puts("") < 0 || fflush(stdout))
            return 1;
        json_decref(reply);
    }
    hone_job_release(job);
    hone_kernel_release(kernel);
    for (size_t i = 0; i < buffer_count; i++)
        clReleaseMemObject(buffers[i]);
    if (context) {
        clReleaseCommandQueue(queue);
        clReleaseContext(context);
    }
    return 0;
}
