#include "top/terminal.h"

#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <csignal>
#include <tuple>
#include <utility>

#include "os/environment.h"
#include "os/error.h"
#include "term/output.h"
#include "text/strings.h"

// Last, and without the macros that are named like the standard library's functions.
#define NCURSES_NOMACROS
#include <curses.h>
#include <termcap.h>

namespace roost::top {
namespace {

/// All that a signal handler needs, since it cannot call ncurses.
struct WayBack {
  termios settings;
  std::array<char, 512> codes;
  std::size_t length;
  volatile std::sig_atomic_t is_needed;
  int signals;
};
WayBack way_back;

void restore_and_die(int signal) {
  if (way_back.is_needed != 0) {
    ::tcsetattr(STDIN_FILENO, TCSANOW, &way_back.settings);
    std::ignore = ::write(STDOUT_FILENO, way_back.codes.data(), way_back.length);
  }
  std::signal(signal, SIG_DFL);
  ::raise(signal);
}

void pass_to_loop(int signal) {
  const int error = errno;
  const auto byte = static_cast<char>(signal);
  std::ignore = ::write(way_back.signals, &byte, 1);
  errno = error;
}

/// A signal that is ignored, as under nohup, stays so.
void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
  action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

/// Before ncurses starts, which otherwise installs handlers of its own.
void handle_signals() {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXCPU,
                           SIGXFSZ, SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    handle(signal, restore_and_die);
  for (const int signal : {SIGWINCH, SIGTSTP, SIGCONT}) handle(signal, pass_to_loop);
}

void prepare_way_back(bool has_mouse) {
  const auto keep = [](int byte) {
    if (way_back.length < way_back.codes.size()) way_back.codes[way_back.length++] = static_cast<char>(byte);
    return byte;
  };
  if (has_mouse) ::tputs("\x1b[?1006;1000l", 1, keep);
  for (const char* name : {"sgr0", "op", "clear", "cnorm", "rmkx", "rmcup"}) {
    if (const char* codes = ::tigetstr(name)) ::tputs(codes, 1, keep);
  }
}

/// In the background, this stops us until we are brought forward, before anything is drawn over the shell.
void await_foreground() {
  os::uninterrupted([] { return ::tcdrain(STDOUT_FILENO); });
}

struct Shade {
  short of_256, of_8;
};

// Middle tones, which can be read on white and on black. -1 is the terminal's own colour.
constexpr Shade shades[] = {
    {-1, -1},         {244, -1},         {32, COLOR_CYAN},     {172, COLOR_YELLOW},  {167, COLOR_RED},
    {33, COLOR_BLUE}, {35, COLOR_GREEN}, {169, COLOR_MAGENTA}, {136, COLOR_YELLOW},  {99, COLOR_CYAN},
    {37, COLOR_RED},  {166, COLOR_BLUE}, {64, COLOR_GREEN},    {133, COLOR_MAGENTA}, {67, COLOR_CYAN}};
static_assert(std::size(shades) == static_cast<std::size_t>(Colour::first_user) + user_colours);

bool has_many_colours() { return COLORS >= 256; }

bool start_colours() {
  if (!term::Display::of(STDOUT_FILENO).has_colour || !::has_colors() || ::start_color() == ERR) return false;
  const short own = ::use_default_colors() == OK ? -1 : COLOR_WHITE;
  const bool is_direct = COLORS > 256;  // Numbers from 8 on are then shades of blue.
  for (short pair = 1; std::cmp_less(pair, std::size(shades)); ++pair) {
    const short shade = has_many_colours() && !is_direct ? shades[pair].of_256 : shades[pair].of_8;
    ::init_pair(pair, shade < 0 ? own : shade, own < 0 ? own : short{COLOR_BLACK});
  }
  return true;
}

void take_up(Pen pen, bool has_colour) {
  attr_t attributes = (pen.is_bold ? A_BOLD : A_NORMAL) | (pen.is_reversed ? A_REVERSE : A_NORMAL);
  if (pen.colour == Colour::faint && !(has_colour && has_many_colours())) attributes |= A_DIM;
  if (pen.colour == Colour::warning && !has_colour) attributes |= A_BOLD;
  ::attr_set(attributes, has_colour ? static_cast<short>(pen.colour) : short{0}, nullptr);
}

std::optional<Key> to_key(int code) {
  constexpr std::pair<int, Key> named[] = {
      {KEY_UP, Key::up},       {KEY_DOWN, Key::down},     {KEY_LEFT, Key::left},
      {KEY_RIGHT, Key::right}, {KEY_PPAGE, Key::page_up}, {KEY_NPAGE, Key::page_down},
      {KEY_HOME, Key::home},   {KEY_END, Key::end},       {KEY_BTAB, Key::back_tab},
      {KEY_ENTER, Key::enter}, {'\n', Key::enter},        {KEY_BACKSPACE, Key::backspace},
      {'\b', Key::backspace},  {KEY_F(1), Key::help},     {KEY_F(3), Key::search},
      {KEY_F(4), Key::search}, {KEY_F(6), Key::sort},     {KEY_F(9), Key::cancel},
      {KEY_DC, Key::cancel},   {KEY_F(10), Key::quit}};
  for (const auto& [known, key] : named) {
    if (known == code) return key;
  }
  return code < 0x100 ? std::optional{static_cast<Key>(code)} : std::nullopt;
}

/// Skips the rest of a sequence that terminfo does not list, whose letters would be taken for commands.
/// Returns false after an Escape that was pressed for itself.
bool skip_unknown_sequence() {
  const int opener = ::getch();
  if (opener != '[' && opener != 'O') {
    if (opener != ERR) ::ungetch(opener);
    return false;
  }
  int code = ::getch();
  // The oldest form of a mouse event has three raw bytes after this.
  for (int count = 0; opener == '[' && code == 'M' && count < 3; ++count) ::getch();
  while (code != ERR && code < '@') code = ::getch();
  return true;
}

}  // namespace

bool adopt_locale() {
  // ssh passes on the name of a locale whether or not this machine has it.
  if (std::setlocale(LC_CTYPE, "") == nullptr) {
    const std::string name =
        text::lower(os::variable("LC_ALL", os::variable("LC_CTYPE", os::variable("LANG").c_str()).c_str()));
    if (name.ends_with("utf-8") || name.ends_with("utf8")) std::setlocale(LC_CTYPE, "C.UTF-8");
  }
  return std::string_view{::nl_langinfo(CODESET)} == "UTF-8";
}

std::unique_ptr<Terminal> Terminal::open() {
  const std::string kind = os::variable("TERM", "dumb");
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0 || kind == "dumb") return nullptr;
  await_foreground();
  std::unique_ptr<Terminal> terminal{new Terminal};
  // A terminal that is too new for this machine's terminfo is all but certain to follow xterm.
  if (::newterm(kind.c_str(), stdout, stdin) == nullptr &&
      ::newterm("xterm-256color", stdout, stdin) == nullptr)
    return nullptr;
  way_back.is_needed = 1;
  if (::tigetstr("cup") == nullptr) return nullptr;
  prepare_way_back(::tigetstr("kmous") != nullptr);

  terminal->abilities_.has_colour = start_colours();
  ::raw();
  ::noecho();
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::typeahead(-1);
  ::mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, nullptr);
  ::mouseinterval(0);
  if (os::variable("ESCDELAY").empty()) ::set_escdelay(50);
  ::curs_set(0);
  terminal->follow_size();
  return terminal;
}

Terminal::Terminal() : abilities_{.has_unicode = adopt_locale()}, signals_{os::make_pipe()} {
  os::check(::tcgetattr(STDIN_FILENO, &way_back.settings), "read the terminal's settings");
  for (const int end : {signals_.read_end.fd(), signals_.write_end.fd()}) ::fcntl(end, F_SETFL, O_NONBLOCK);
  way_back.signals = signals_.write_end.fd();
  handle_signals();
}

Terminal::~Terminal() {
  leave();
  way_back.signals = -1;
}

void Terminal::leave() {
  if (way_back.is_needed == 0) return;
  // Where there is no other screen to go back to, the shell's prompt comes on this row.
  ::move(LINES - 1, 0);
  ::clrtoeol();
  ::refresh();
  ::endwin();
  way_back.is_needed = 0;
}

void Terminal::enter() {
  await_foreground();
  way_back.is_needed = 1;
  ::reset_prog_mode();
  ::clearok(curscr, true);
  follow_size();
}

void Terminal::follow_size() {
  winsize window{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0 && window.ws_col > 0)
    ::resizeterm(window.ws_row, window.ws_col);
}

void Terminal::suspend(pid_t target) {
  leave();
  const auto handler = std::signal(SIGTSTP, SIG_DFL);
  if (handler != SIG_IGN) ::kill(target, SIGTSTP);
  std::signal(SIGTSTP, handler);
  enter();
}

Size Terminal::size() const { return {static_cast<std::size_t>(COLS), static_cast<std::size_t>(LINES)}; }

void Terminal::show(const Lines& lines) {
  const Size room = size();
  ::erase();
  for (std::size_t row = 0; row < std::min(lines.size(), room.rows); ++row) {
    Line line = lines[row];
    ::move(static_cast<int>(row), 0);
    for (const Line::Span& span : line.fit(room.columns).spans()) {
      take_up(span.pen, abilities_.has_colour);
      ::addstr((abilities_.has_unicode ? span.text : to_ascii(span.text)).c_str());
    }
  }
  ::refresh();
}

bool Terminal::wait(std::span<const int> descriptors, std::chrono::milliseconds longest) {
  std::vector<pollfd> watched{{STDIN_FILENO, POLLIN, 0}, {signals_.read_end.fd(), POLLIN, 0}};
  watched.reserve(watched.size() + descriptors.size());
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  ::poll(watched.data(), watched.size(), static_cast<int>(longest.count()));
  if ((watched.front().revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) return false;

  for (char signal = 0; ::read(signals_.read_end.fd(), &signal, 1) == 1;)
    signal == SIGTSTP ? suspend(::getpid()) : enter();
  return true;
}

std::optional<Key> Terminal::read_mouse() {
  MEVENT event{};
  if (::getmouse(&event) != OK) return std::nullopt;
  if ((event.bstate & BUTTON4_PRESSED) != 0) return Key::wheel_up;
  if ((event.bstate & BUTTON5_PRESSED) != 0) return Key::wheel_down;
  if ((event.bstate & BUTTON1_PRESSED) == 0) return std::nullopt;
  clicked_row_ = static_cast<std::size_t>(event.y);
  return Key::click;
}

std::optional<Key> Terminal::next_key() {
  for (int code = ::getch(); code != ERR; code = ::getch()) {
    const std::optional<Key> key = code == KEY_MOUSE ? read_mouse() : to_key(code);
    if (key == control('z')) {
      suspend(0);  // The whole group, as the terminal would, so that a script that runs us stops too.
    } else if (key == control('l')) {
      enter();
    } else if (key && !(key == Key::escape && skip_unknown_sequence())) {
      return key;
    }
  }
  return std::nullopt;
}

}  // namespace roost::top
