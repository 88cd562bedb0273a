// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>
#include <microhttpd.h>
#define ZLIB_CONST
#include <zlib.h>
#include "base/error.h"
#include "base/parse.h"
#include "serve/http.h"

#define DEFAULT_HOST "127.0.0.1"
#define DEFAULT_PORT 9738
/* One more ends the oldest, so that clients that dawdle cannot lock Prometheus out. */
#define MAX_CLIENTS 32
#define IDLE_S	    30
/* An answer is reused for this many times its CPU time, which bounds a flood's cost. */
#define REUSE_FACTOR 10

struct answer {
	GString *body;
	struct MHD_Response
		*responses[2]; /* plain, and with gzip; each made when first asked for */
	unsigned int status;
	__u64 stale_ns;
};

struct mt_http {
	struct MHD_Daemon *daemon;
	char *address;
	const struct mt_page *pages;
	void *context;
	GQueue clients;
	struct answer *answers; /* for each page */
	unsigned int nr_pages;
	bool is_working;
};

static int split_address(const char *where, char **host, __u64 *port)
{
	g_autofree char *text = g_strstrip(g_strdup(where));
	char *colon = strrchr(text, ':'), *bracket = strrchr(text, ']');
	const char *number = NULL, *name = text;

	if (strchr(text, '/') || (bracket && bracket[1] && bracket + 1 != colon) ||
	    (colon != strchr(text, ':') && (*text != '[' || !bracket)))
		return mt_fail(
			MT_EXIT_USAGE,
			"--listen takes ADDRESS:PORT, as in 0.0.0.0:%d or [::1]:%d, not '%s'",
			DEFAULT_PORT, DEFAULT_PORT, where);
	if (colon && (!bracket || colon > bracket)) {
		*colon = '\0';
		number = colon + 1;
	} else if (*text && !text[strspn(text, "0123456789")]) {
		number = text;
		name = "";
	}
	if (*text == '[' && bracket) {
		*bracket = '\0';
		name++;
	}
	*host = g_strdup(*name ? name : DEFAULT_HOST);
	*port = DEFAULT_PORT;
	return number ? mt_parse__count("the port of --listen", number, 0, G_MAXUINT16, port) : 0;
}

static char *address_of(int fd)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);

	getsockname(fd, (struct sockaddr *)&address, &size);
	getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	return g_strdup_printf(strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
}

/* Returns the socket, or a failure. */
static int open_socket(const char *host, __u64 port)
{
	g_autofree char *service = g_strdup_printf("%llu", port);
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	int fd, err = getaddrinfo(host, service, &hints, &found);

	if (err)
		return mt_fail(MT_EXIT_USAGE,
			       "cannot listen on '%s': %s; give one of this machine's "
			       "addresses",
			       host, gai_strerror(err));
	fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, SOMAXCONN))
		err = mt_fail(MT_EXIT_FAILURE,
			      "cannot listen on port %llu of %s: %m; choose another with --listen",
			      port, host);
	freeaddrinfo(found);
	if (err && fd >= 0)
		close(fd);
	return err ?: fd;
}

static GString *gzip(const GString *body)
{
	z_stream stream = { .next_in = (const Bytef *)body->str, .avail_in = body->len };
	GString *packed;

	/* 16 asks for gzip's header. */
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY))
		g_error("out of memory");
	stream.avail_out = deflateBound(&stream, body->len);
	packed = g_string_sized_new(stream.avail_out);
	stream.next_out = (Bytef *)packed->str;
	deflate(&stream, Z_FINISH);
	g_string_set_size(packed, stream.total_out);
	deflateEnd(&stream);
	return packed;
}

static struct MHD_Response *new_response(const char *body, size_t size, const char *type)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	return response;
}

static void clear_answer(struct answer *answer)
{
	if (answer->body)
		g_string_free(answer->body, TRUE);
	MHD_destroy_response(answer->responses[false]);
	MHD_destroy_response(answer->responses[true]);
}

static void encode(struct answer *answer, const char *type, bool packed)
{
	g_autoptr(GString) small = packed ? gzip(answer->body) : NULL;
	const GString *body = small ?: answer->body;

	answer->responses[packed] = new_response(body->str, body->len, type);
	if (packed)
		MHD_add_response_header(answer->responses[packed], MHD_HTTP_HEADER_CONTENT_ENCODING,
					"gzip");
}

static enum MHD_Result send_page(struct mt_http *http, struct MHD_Connection *client,
				 unsigned int page, bool packed)
{
	struct answer *answer = &http->answers[page];
	__u64 began_ns = mt_now_ns(), cpu_ns = mt_cpu_time_ns();

	if (began_ns >= answer->stale_ns) {
		GString *body = g_steal_pointer(&answer->body) ?: g_string_new(NULL);

		clear_answer(answer);
		*answer = (struct answer){ g_string_truncate(body, 0), .stale_ns = began_ns };
		answer->status = http->pages[page].write(http->context, answer->body);
	}
	if (!answer->responses[packed]) {
		encode(answer, http->pages[page].type, packed);
		answer->stale_ns += (mt_cpu_time_ns() - cpu_ns) * REUSE_FACTOR;
	}
	return MHD_queue_response(client, answer->status, answer->responses[packed]);
}

static enum MHD_Result refuse(struct MHD_Connection *client, unsigned int status, const char *why)
{
	struct MHD_Response *response = new_response(why, strlen(why), "text/plain");
	enum MHD_Result result;

	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(client, status, response);
	MHD_destroy_response(response);
	return result;
}

static bool accepts_gzip(struct MHD_Connection *client)
{
	const char *accepted = MHD_lookup_connection_value(client, MHD_HEADER_KIND,
							   MHD_HTTP_HEADER_ACCEPT_ENCODING);

	return accepted && g_regex_match_simple("\\bgzip\\b(?!\\s*;\\s*q=0(\\.0*)?\\s*(,|$))",
						accepted, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool is_for(const struct mt_page *page, struct MHD_Connection *client, const char *path)
{
	return g_str_equal(path, page->path) &&
	       (!page->header ||
		MHD_lookup_connection_value(client, MHD_HEADER_KIND, page->header));
}

/* Answers as soon as the headers are in, so a body is never read and the connection then ends. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *client, const char *path,
				  const char *method, const char *version, const char *upload,
				  size_t *upload_size, void **state)
{
	struct mt_http *http = context;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return refuse(client, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
	for (unsigned int page = 0; page < http->nr_pages; page++)
		if (is_for(&http->pages[page], client, path))
			return send_page(http, client, page, accepts_gzip(client));
	return refuse(client, MHD_HTTP_NOT_FOUND, "No such page; / lists them.\n");
}

static void on_client(void *context, struct MHD_Connection *client, void **state,
		      enum MHD_ConnectionNotificationCode event)
{
	struct mt_http *http = context;

	if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
		g_queue_remove(&http->clients, client);
		return;
	}
	g_queue_push_tail(&http->clients, client);
	if (http->clients.length > MAX_CLIENTS)
		shutdown(MHD_get_connection_info(g_queue_pop_head(&http->clients),
						 MHD_CONNECTION_INFO_CONNECTION_FD)
				 ->connect_fd,
			 SHUT_RDWR);
}

int mt_http__listen(const char *where, const struct mt_page *pages, void *context,
		    struct mt_http **result)
{
	g_autofree char *host = NULL;
	struct mt_http *http;
	__u64 port = 0;
	int fd = split_address(where, &host, &port) ?: open_socket(host, port);

	if (fd < 0)
		return fd;
	http = g_new0(struct mt_http, 1);
	*http = (struct mt_http){ .address = address_of(fd), .pages = pages, .context = context };
	while (pages[http->nr_pages].path)
		http->nr_pages++;
	http->answers = g_malloc0_n(http->nr_pages, sizeof(*http->answers));
	http->daemon = MHD_start_daemon(
		MHD_USE_EPOLL, 0, NULL, NULL, on_request, http, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, 2 * MAX_CLIENTS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S,
		MHD_OPTION_NOTIFY_CONNECTION, on_client, http, MHD_OPTION_END);
	if (!http->daemon) {
		mt_http__free(http);
		return mt_fail(MT_EXIT_FAILURE, "cannot start the HTTP server; raise ulimit -n");
	}
	*result = http;
	return 0;
}

void mt_http__free(struct mt_http *http)
{
	if (http->daemon)
		MHD_stop_daemon(http->daemon);
	for (unsigned int page = 0; page < http->nr_pages; page++)
		clear_answer(&http->answers[page]);
	g_queue_clear(&http->clients);
	g_free(http->answers);
	g_free(http->address);
	g_free(http);
}

const char *mt_http__address(const struct mt_http *http)
{
	return http->address;
}

int mt_http__fd(const struct mt_http *http)
{
	return MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

__u64 mt_http__due_ns(const struct mt_http *http)
{
	MHD_UNSIGNED_LONG_LONG ms;

	if (MHD_get_timeout(http->daemon, &ms) == MHD_NO)
		return G_MAXUINT64;
	return mt_now_ns() + MIN(ms, IDLE_S * 1000ULL) * MT_NS_PER_MS;
}

void mt_http__work(struct mt_http *http)
{
	if (http->is_working)
		return;
	http->is_working = true;
	MHD_run(http->daemon);
	http->is_working = false;
}
