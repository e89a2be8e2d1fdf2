// All of roostd, as a pool's controller and as a node, from its start to its stop, and all of roost-tenant.
// An input speaks for all that is at the other end of their sockets. Left to themselves, those behave well.
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <limits>
#include <list>

#include "daemon/membership.h"
#include "far_end.h"
#include "jail.h"
#include "member/serve.h"
#include "os/frames.h"
#include "os/signals.h"
#include "os/socket.h"
#include "os/tree.h"
#include "pool.h"
#include "protocol/pipe.pb.h"
#include "protocol/revision.h"
#include "protocol/token.h"
#include "sightings.h"
#include "target.h"
#include "tenant/serve.h"
#include "traps.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

using launch::RunState;
using protocol::Opening;
using protocol::Request;

/// The fields of an input. One of the first kind is a frame on the latest line of that party's.
enum Step : std::uint32_t {
  command = 1,
  call,
  agent_pipe,
  other_pipe,
  keeper,
  watcher,
  link,
  log_worker,
  voyage,
  other_program,
  // These have a party for their value.
  hangs_up,
  takes_new_line,
  /// On the line that was last used.
  unframed_bytes,
  /// How the controller answers a node's next pipe.
  next_opened,
  /// Who makes the next commands and calls, as a place in `users`.
  changes_user,
  seconds_pass,
  // These are for a tenant.
  ticket_changes,
  cluster_wakes,
  cluster_quits,
  pilot_dies,
};

/// The last has no account.
constexpr std::array<uid_t, 5> users{ada, ben, 0, roost_account, 4242};

os::File listen_without_blocking(const std::string& path) {
  os::File socket = os::listen_at(path);
  ::fcntl(socket.fd(), F_SETFL, O_NONBLOCK);
  return socket;
}

os::File accept_from(const os::File& listener) {
  return os::File{::accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC)};
}

std::string secret() { return std::string(protocol::Token::part_size, 's'); }

class World {
 public:
  World(Home home, std::string_view input) : home_{std::move(home)}, steps_{input} {
    for (const std::string& name : os::list_folder(home_.path())) os::remove_tree(home_.path() + '/' + name);
    home_.prepare();
    Home::make_private_folder(home_.link());
    if (!home_.is_shared()) return;
    Home::make_private_folder(sockets_folder);
    keepers_ = listen_without_blocking(home_.keeper_socket());
    workers_ = listen_without_blocking(os::shared_install::workers_socket);
  }

  /// A tenant may outstay any signal, so it is cut short by an exception when the input ends.
  void start_pilot() { ::dup2(pilot_.emplace().take_line().fd(), STDIN_FILENO); }

 private:
  struct Line {
    std::uint32_t party;
    FarEnd end;
    bool awaits_opening = false, is_set_aside = false;
  };

  bool act() {
    if (answer_daemon()) return true;
    if (is_stopping_ || (roll_call_ && roll_call_->frames_heard().empty() && roll_call_->is_there()))
      return false;
    roll_call_.reset();
    if (std::exchange(has_stepped_, false)) return call_roll();
    if (steps_.are_over() && !pilot_) return is_stopping_ = std::raise(SIGTERM) == 0;
    take(steps_.next());
    return has_stepped_ = true;
  }

  /// Its answer comes only once all that went before has been committed, which another thread does.
  bool call_roll() {
    Request request;
    home_.is_member() ? request.set_describe_node(true) : request.set_list_outlets(true);
    peer_.emplace(ada);
    roll_call_.emplace(os::connect_to(home_.daemon_socket())).say_frame(request.SerializeAsString());
    return true;
  }

  void take(const Field& step) {
    Line* line = latest(step.number < hangs_up ? step.number : step.value);
    if (step.number == next_opened) opened_ = step.bytes;
    if (step.number == changes_user) user_ = users[step.value % users.size()];
    if (step.number == seconds_pass) time_.skip(std::chrono::seconds{step.value % 12});
    if (step.number == cluster_wakes && pilot_) std::raise(SIGCONT);
    if (step.number == cluster_quits && pilot_) std::raise(SIGTERM);
    if (step.number == pilot_dies && pilot_) pilot_->hang_up();
    if (step.number == unframed_bytes && last_used_ != nullptr) last_used_->end.say(step.bytes);
    if (step.number == hangs_up && line != nullptr) line->end.hang_up();
    if (step.number == takes_new_line && line != nullptr) line->is_set_aside = true;
    if (step.number >= hangs_up) return;
    if (line == nullptr) line = connect(step.number);
    if (line == nullptr) return;
    const bool is_trusted = step.number == keeper || step.number == watcher;
    line->end.say_frame(is_trusted ? with_sane_numbers(step.bytes) : step.bytes);
    if (step.number == watcher) sighted_ = with_sane_numbers(step.bytes);
    if (!is_trusted) last_used_ = line;
  }

  Line* latest(std::uint64_t party) {
    const auto found = std::ranges::find_if(lines_, [&](const Line& line) {
      return line.party == party && line.end.is_there() && !line.is_set_aside;
    });
    return found == lines_.end() ? nullptr : &*found;
  }

  Line* connect(std::uint32_t party) {
    constexpr std::size_t most_lines = 40;
    if (party > (home_.is_member() ? call : other_pipe) || lines_.size() > most_lines) return nullptr;
    const std::string socket = party == command ? home_.daemon_socket()
                               : party == call  ? home_.calls_socket()
                                                : home_.pipes_socket();
    peer_.emplace(user_);
    return &lines_.emplace_front(Line{party, FarEnd{os::connect_to(socket)}});
  }

  void start(const std::vector<std::string>& words, os::File input) {
    const Step party = words[0].ends_with("keeper")     ? keeper
                       : words[0].ends_with("watch")    ? watcher
                       : words[0].ends_with("link")     ? link
                       : words[0].ends_with("overflow") ? voyage
                       : words[1] == "logs"             ? log_worker
                                                        : other_program;
    const FarEnd& end = lines_.emplace_front(Line{party, FarEnd{std::move(input)}}).end;
    if (party == keeper) end.say_frame("");
    if (party == watcher) end.say_frame(sighted_);
    if (party != link || words[1] == "join") return;
    if (words[1] == "dial") pipes_ = listen_without_blocking(words.back());
    protocol::LinkNews news;
    news.set_pin(secret());
    news.set_port(9620);
    end.say_frame(news.SerializeAsString());
  }

  bool answer_for_system_keeper() {
    if (os::File agent = accept_from(keepers_)) {
      start({"roost-keeper"}, std::move(agent));
      return true;
    }
    const os::File order = accept_from(workers_);
    if (!order) return false;
    os::File input = os::receive_file(order.fd());
    const auto launch = parsed<launch::WorkerLaunch>(os::FrameReader{}.receive(order.fd()).value());
    start({launch.command().begin(), launch.command().end()}, std::move(input));
    return true;
  }

  /// Returns whether it had said anything.
  bool answer_daemon() {
    while (os::File pipe = accept_from(pipes_))
      lines_.push_front({other_pipe, FarEnd{std::move(pipe)}, true});
    bool has_spoken = answer_for_system_keeper();
    for (Line& line : lines_) {
      const bool was_there = line.end.is_there();
      for (const std::string& frame : line.end.frames_heard()) {
        has_spoken = true;
        if (const auto answer = answer_to(frame, line)) line.end.say_frame(*answer);
      }
      has_spoken |= was_there && !line.end.is_there();
    }
    return has_spoken;
  }

  std::optional<std::string> answer_to(const std::string& frame, Line& line) {
    if (std::exchange(line.awaits_opening, false)) {
      if (parsed<Opening>(frame).has_agent()) line.party = agent_pipe;
      return std::exchange(opened_, "");
    }
    if (line.party == watcher) return sighting_for(parsed<watch::Look>(frame));
    if (line.party == keeper) return report_on(parsed<launch::Order>(frame));
    if (line.party == log_worker) return report_on(parsed<protocol::LogOrder>(frame));
    const auto heard = parsed<protocol::FromNode>(frame);
    if (line.party != agent_pipe || !home_.is_member() || !heard.has_beat()) return std::nullopt;
    protocol::ToNode echo;
    *echo.mutable_beat() = heard.beat();
    return echo.SerializeAsString();
  }

  std::string sighting_for(const watch::Look& look) const {
    auto report = parsed<watch::Report>(sighted_);
    report.mutable_sighting()->set_at(look.at());
    return report.SerializeAsString();
  }

  static std::optional<std::string> report_on(const launch::Order& order) {
    launch::Report report;
    report.set_has_recalled(order.control().verb() == launch::Control::RECALL);
    if (order.has_launch() && order.launch().after() == 0) {
      RunState& state = *report.add_runs();
      state.set_run(order.launch().run());
      state.set_stage(RunState::EXECUTING);
      state.set_executing_at(to_millis(current_time()));
    }
    return report.ByteSizeLong() > 0 ? std::optional{report.SerializeAsString()} : std::nullopt;
  }

  static std::optional<std::string> report_on(const protocol::LogOrder& order) {
    protocol::LogReport report;
    for (const protocol::LogEntry& entry : order.entries()) report.add_handled(entry.sequence());
    return report.handled().empty() ? std::nullopt : std::optional{report.SerializeAsString()};
  }

  const Home home_;
  Steps steps_;
  /// The latest comes first.
  std::list<Line> lines_;
  Line* last_used_ = nullptr;
  os::File pipes_, keepers_, workers_;
  uid_t user_ = ada;
  std::optional<PretendedPeer> peer_;
  std::string opened_, sighted_ = quiet_report().SerializeAsString();
  std::optional<FarEnd> roll_call_, pilot_;
  bool has_stepped_ = true, is_stopping_ = false;
  PretendedTime time_;
  PretendedPrograms programs_{std::bind_front(&World::start, this)};
  WhenIdle when_idle_{[this] { return act(); }};
};

template <Home (*find_home)()>
void try_controller(std::string_view input) {
  const Home home = find_home();
  const World world{home, input};
  os::write_file(home.config_file(), "LISTEN = 127.0.0.1:9620\n");
  member::serve(home, {});
}

template <Home (*find_home)()>
void try_node(std::string_view input) {
  const Home home = find_home();
  const World world{home, input};
  protocol::Joined joined;
  joined.set_address("127.0.0.1:9620");
  joined.set_name("n2");
  joined.set_pin(secret());
  daemon::save_membership(home, joined);
  member::serve(home, {});
}

void try_tenant(std::string_view input) {
  protocol::Ticket ticket;
  ticket.set_node("n2");
  ticket.set_owner("ada");
  ticket.add_addresses("127.0.0.1:9620");
  ticket.set_token(protocol::to_text({secret(), secret()}));
  ticket.set_patience_ms(600'000);
  ticket.mutable_shape()->set_cpus(2);
  ticket.mutable_shape()->set_time_ms(3'600'000);
  for (const Field& part : fields_of(input)) {
    if (part.number == ticket_changes) std::ignore = ticket.MergeFromString(with_sane_numbers(part.bytes));
  }
  const Home home = Home::locate();
  World world{home, input};
  world.start_pilot();
  accepts([&] { expect(!tenant::serve(home, ticket).empty(), "a tenant says why it leaves"); });
  // Signals that it has left unread would end the fuzzer.
  for (const os::File unread = os::catch_signals(os::signal_set({SIGTERM, SIGCONT}));
       os::next_signal(unread.fd());)
    continue;
}

template <typename Message>
Field step(Step party, const auto& fill) {
  Message message;
  fill(message);
  return field(party, message);
}

void end(RunState& state, std::uint64_t run) {
  state.set_run(run);
  state.set_stage(RunState::ENDED);
  state.set_executing_at(1'750'000'000'000);
  state.set_ended_at(1'750'000'001'000);
  state.mutable_exit()->set_code(1);
  state.mutable_usage()->set_user_cpu_ms(900);
}

std::string with_own_programs() {
  return to_wire({step<launch::Report>(keeper, [](auto& report) { end(*report.add_runs(), 1); }),
                  step<launch::Report>(keeper,
                                       [](auto& report) {
                                         end(*report.add_runs(), 2);
                                         report.mutable_runs(0)->mutable_failure()->set_error_number(EAGAIN);
                                       }),
                  field(watcher, busy_report()),
                  step<Request>(command, [](auto& request) { request.set_reconfigure(true); }),
                  field(seconds_pass, 3), field(hangs_up, keeper)});
}

std::string pipe_for(Step party, const std::string& node, const auto& fill) {
  protocol::Peer peer;
  peer.set_name(node);
  peer.set_key("key");
  peer.set_address("10.0.0.2");
  Opening opening;
  opening.set_revision(protocol::revision);
  fill(opening);
  return to_wire({field(takes_new_line, party), field(party, peer), field(party, opening)});
}

std::string with_a_node() {
  protocol::FromNode greeting;
  greeting.mutable_beat()->set_boot_ms(1);
  *greeting.mutable_report()->mutable_node() = Pool{}.node();
  return to_wire({step<Request>(command,
                                [](auto& request) {
                                  request.mutable_invite()->set_secret(secret());
                                  request.mutable_invite()->set_lifetime_ms(600'000);
                                  request.mutable_invite()->set_nodes(1);
                                  request.mutable_invite()->set_may_submit(true);
                                })}) +
         pipe_for(other_pipe, "",
                  [](Opening& opening) {
                    opening.mutable_enrol()->set_secret(secret());
                    opening.mutable_enrol()->set_name("n2");
                    opening.mutable_enrol()->set_key("key");
                  }) +
         pipe_for(agent_pipe, "n2", [](Opening& opening) { opening.set_agent(true); }) +
         to_wire({field(agent_pipe, greeting)});
}

Field join(const std::string& token) {
  return step<Request>(command, [&](auto& request) {
    request.mutable_join()->set_address("127.0.0.2:9620");
    request.mutable_join()->set_token(token);
  });
}

Field joined() {
  return step<protocol::LinkNews>(link, [](auto& news) { news.mutable_joined()->set_may_submit(true); });
}

std::vector<std::string> for_a_controller() {
  const Field on_the_node = field(command, Pool::submission(2, {{"requirements", "Machine == \"n2\""}}));
  const Field synced = step<protocol::LogReport>(log_worker, [](auto& report) {
    report.add_synced()->set_path("/work/job.log");
    report.mutable_synced(0)->set_sequence(1);
    report.add_problems("event log: trouble");
  });
  const Field outlet = step<Request>(command, [](auto& request) {
    protocol::Outlet& added = *request.mutable_change_outlet()->mutable_outlet();
    added.set_name("campus");
    added.set_most_allocations(1);
    added.mutable_shape()->set_cpus(64);
    added.mutable_shape()->set_time_ms(3'600'000);
    added.mutable_route()->set_folder("/work");
  });
  return {to_wire({field(command, Pool::submission(3)), synced}) + with_own_programs(),
          with_a_node() + to_wire({on_the_node}) +
              pipe_for(other_pipe, "n2",
                       [](Opening& opening) {
                         opening.mutable_call()->set_user("ada");
                         opening.mutable_call()->mutable_call()->set_run(1);
                       }) +
              to_wire({step<protocol::FromNode>(
                  agent_pipe, [](auto& news) { end(*news.mutable_report()->add_runs(), 1); })}),
          with_a_node() +
              to_wire({on_the_node, step<protocol::Call>(call,
                                                         [](auto& placed) {
                                                           placed.set_purpose(protocol::Call::OUTPUT);
                                                           placed.set_run(1);
                                                         })}) +
              pipe_for(other_pipe, "n2", [](Opening& opening) { opening.set_answer(1); }),
          with_a_node() +
              pipe_for(other_pipe, "n2", [](Opening& opening) { opening.set_commands_of("ada"); }) +
              to_wire({field(other_pipe, Pool::submission(1)),
                       step<protocol::FromNode>(agent_pipe,
                                                [](auto& news) { news.mutable_declined()->set_ticket(1); }),
                       step<protocol::FromNode>(agent_pipe, [](auto& news) { news.set_leaves(true); })}),
          to_wire({outlet,
                   field(command, Pool::submission(1, {{"request_cpus", "64"}, {"+WantOverflow", "true"}})),
                   field(seconds_pass, 5),
                   step<protocol::VoyageReport>(voyage, [](auto& report) { report.set_is_whole(true); }),
                   step<Request>(command, [](auto& request) { request.mutable_backup(); })}),
          to_wire({join(protocol::to_text({secret(), secret()})), joined()})};
}

Field summons(protocol::Call::Purpose purpose) {
  return step<protocol::ToNode>(agent_pipe, [&](auto& message) {
    message.mutable_summons()->set_ticket(1);
    message.mutable_summons()->mutable_brief()->set_user("ada");
    message.mutable_summons()->mutable_brief()->set_purpose(purpose);
  });
}

Field starts() {
  return step<protocol::ToNode>(agent_pipe, [](auto& message) {
    message.set_is_busy(true);
    message.set_beat_ms(5000);
    for (const char* user : {"ada", "ada", "ben"}) {
      protocol::StartRun& start = *message.add_orders()->mutable_start();
      start.set_run(message.orders_size());
      start.set_user(user);
      start.set_scratch("/pool/local/run");
      start.mutable_limits()->set_lease_ms(60'000);
      start.mutable_transfer_apart()->set_directory("/work");
    }
    message.add_orders()->mutable_control()->set_run(1);
  });
}

std::vector<std::string> for_a_node() {
  const Field ancient_beat = step<protocol::ToNode>(agent_pipe, [](auto& message) {
    message.mutable_beat()->set_boot_ms(std::numeric_limits<std::int64_t>::min());
  });
  const Field glance = step<Request>(command, [](auto& request) { request.set_glance(true); });
  const Field removal = step<protocol::Opened>(next_opened, [](auto& opened) {
    opened.set_refusal("n2 is no longer a node of the pool");
    opened.set_revision(protocol::revision);
  });
  return {
      to_wire({starts(), ancient_beat}) + with_own_programs(),
      to_wire({summons(protocol::Call::LOGS), summons(protocol::Call::FILES), glance,
               step<protocol::Reply>(other_pipe, [](auto& reply) { reply.mutable_pool()->set_pid(1); }),
               glance, field(hangs_up, other_pipe),
               step<protocol::Call>(call, [](auto& placed) { placed.set_run(1); })}),
      to_wire({step<protocol::ToNode>(agent_pipe, [](auto& message) { message.set_next_address("new:1"); }),
               removal, glance, join("")}),
      to_wire({starts(), removal, step<protocol::LinkNews>(link, [](auto& news) { news.set_port(1); }),
               field(hangs_up, agent_pipe), field(link, ""), glance,
               step<Request>(command, [](auto& request) { request.set_leave(true); })}),
      to_wire({join(protocol::to_text({secret(), secret()})), joined()})};
}

/// Each example as an administrator, as another user and as root.
template <Target::Examples* personal>
std::vector<std::string> for_each_user() {
  std::vector<std::string> examples;
  for (const std::string& example : personal()) {
    for (const std::uint64_t user : {0, 1, 2})
      examples.push_back(to_wire({field(changes_user, user)}) + example);
  }
  return examples;
}

std::vector<std::string> for_a_tenant() {
  std::vector<std::string> examples;
  for (const std::string& example : for_a_node()) examples.push_back(to_wire({joined()}) + example);
  for (const Step notice : {cluster_wakes, cluster_quits, pilot_dies})
    examples.push_back(to_wire({joined(), starts(), field(notice), starts()}) + with_own_programs());
  const Field brief_stay = step<protocol::Ticket>(ticket_changes, [](auto& ticket) {
    ticket.add_addresses("127.0.0.2:9620");
    ticket.set_patience_ms(1);
    ticket.mutable_shape()->set_time_ms(1);
  });
  examples.push_back(to_wire({brief_stay, field(hangs_up, link), joined(), starts()}));
  return examples;
}

const Target controllers_daemon{"daemon", try_controller<Home::locate>, for_a_controller};
const Target nodes_daemon{"node", try_node<Home::locate>, for_a_node};
const Target system_daemon{"system-daemon", try_controller<Home::system>, for_each_user<for_a_controller>};
const Target system_node{"system-node", try_node<Home::system>, for_each_user<for_a_node>};
const Target tenants_daemon{"tenant", try_tenant, for_a_tenant};

}  // namespace
}  // namespace roost::fuzz
