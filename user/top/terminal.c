// SPDX-License-Identifier: GPL-2.0
#define NCURSES_WIDECHAR 1
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>
#include <sys/mman.h>
#include <curses.h>
#include <term.h>
#include "base/error.h"
#include "top/terminal.h"

#define ESCAPE_DELAY_MS 25
#define REDRAW		('L' & 0x1f)

/* What a signal handler needs in order to do endwin()'s work, which it may not call. */
static struct termios shell_modes;
static char farewell[256];
static int real_stderr = -1, held_stderr = -1;
static struct sigaction earlier[NSIG];

static SCREEN *screen;

static const char *capability(const char *name)
{
	return tigetstr(name) ?: "";
}

int mt_terminal__check(void)
{
	int found;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return mt_fail(MT_EXIT_USAGE, "top needs a terminal; for a stream of reports, use "
					      "--interval without top");
	if (setupterm(NULL, STDOUT_FILENO, &found) == ERR || !*capability("cup"))
		return mt_fail(MT_EXIT_FAILURE,
			       "top cannot draw on a terminal of the type '%s'; try TERM=xterm",
			       g_getenv("TERM") ?: "");
	g_snprintf(farewell, sizeof(farewell), "%s%s%s%s", capability("sgr0"), capability("cnorm"),
		   capability("rmkx"), capability("rmcup"));
	del_curterm(cur_term);
	return 0;
}

static void release_messages(void)
{
	char bytes[4096];
	ssize_t size;

	if (held_stderr < 0)
		return;
	dup2(real_stderr, STDERR_FILENO);
	lseek(held_stderr, 0, SEEK_SET);
	while ((size = read(held_stderr, bytes, sizeof(bytes))) > 0 &&
	       write(STDERR_FILENO, bytes, size) == size)
		;
	close(held_stderr);
	held_stderr = -1;
}

static void restore_in_haste(void)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &shell_modes);
	if (write(STDOUT_FILENO, farewell, strlen(farewell)) >= 0)
		release_messages();
}

/* A handler of the caller's ends the run in order, but may exit at once the second time. */
static void on_ending_signal(int number)
{
	static volatile sig_atomic_t asked;
	bool is_fatal = earlier[number].sa_handler == SIG_DFL;

	if (is_fatal || asked)
		restore_in_haste();
	asked = true;
	if (!is_fatal) {
		earlier[number].sa_handler(number);
		return;
	}
	signal(number, SIG_DFL);
	raise(number);
}

static void guard_against_signals(void)
{
	static const int ending[] = { SIGHUP,  SIGINT,	  SIGQUIT, SIGILL,  SIGTRAP,
				      SIGABRT, SIGBUS,	  SIGFPE,  SIGUSR1, SIGSEGV,
				      SIGUSR2, SIGALRM,	  SIGTERM, SIGXCPU, SIGXFSZ,
				      SIGSYS,  SIGVTALRM, SIGPROF, SIGIO,   SIGPWR };
	struct sigaction action = { .sa_handler = on_ending_signal, .sa_flags = SA_RESTART };

	for (size_t i = 0; i < G_N_ELEMENTS(ending); i++) {
		sigaction(ending[i], NULL, &earlier[ending[i]]);
		if (earlier[ending[i]].sa_handler != SIG_IGN &&
		    !(earlier[ending[i]].sa_flags & SA_SIGINFO))
			sigaction(ending[i], &action, NULL);
	}
}

/* Pair n is colour n on the terminal's own ground. */
static void set_colours(void)
{
	if (*(g_getenv("NO_COLOR") ?: "") || !has_colors())
		return;
	start_color();
	use_default_colors();
	for (short colour = COLOR_RED; colour < COLOR_WHITE; colour++)
		init_pair(colour, colour, -1);
	init_pair(COLOR_WHITE, -1, -1);
}

int mt_terminal__take(void)
{
	setlocale(LC_CTYPE, "");
	tcgetattr(STDIN_FILENO, &shell_modes);
	guard_against_signals();
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		return mt_fail(MT_EXIT_FAILURE, "cannot set the terminal up; try TERM=xterm");
	if (isatty(STDERR_FILENO)) {
		real_stderr = dup(STDERR_FILENO);
		held_stderr = memfd_create("messages", MFD_CLOEXEC);
		dup2(held_stderr, STDERR_FILENO);
	}
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	set_colours();
	return 0;
}

void mt_terminal__give_back(void)
{
	endwin();
	delscreen(screen);
	*farewell = '\0';
	release_messages();
}

bool mt_terminal__key(unsigned int *key, bool *is_special)
{
	wint_t character;
	int kind = get_wch(&character);

	if (kind == ERR)
		return false;
	*key = character;
	*is_special = kind == KEY_CODE_YES;
	if (character == REDRAW)
		clearok(curscr, TRUE);
	return true;
}

bool mt_terminal__is_gone(void)
{
	return poll(&(struct pollfd){ STDIN_FILENO }, 1, 0) > 0;
}
