// The simulated agents of bench/agents. Each enrols with a key of its own, holds a TLS connection of its own,
// beats, and pretends to run what it is told to. A line on standard input is answered with the counts.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <map>
#include <set>

#include <fmt/core.h>

#include "agent/node.h"
#include "config/settings.h"
#include "daemon/channel.h"
#include "link/approach.h"
#include "link/probe.h"
#include "link/relay.h"
#include "model/version.h"
#include "os/frames.h"
#include "os/socket.h"
#include "protocol/revision.h"
#include "protocol/token.h"

namespace {

using namespace roost;
using namespace std::chrono_literals;

[[noreturn]] void fail(std::string_view why) {
  std::fputs(fmt::format("bench-agents: {}\n", why).c_str(), stderr);
  std::_Exit(1);
}

struct Fleet {
  Loop& loop;
  link::Endpoint controller;
  link::Certificate pool;
  protocol::Enrol invitation;
  protocol::Node description;
  Duration job_time;

  int connected = 0, losses = 0;
  std::set<std::uint64_t> started;
  Duration slowest_beat{};
};

protocol::Opening new_opening() {
  protocol::Opening opening;
  opening.set_revision(protocol::revision);
  opening.set_version(std::string{version()});
  return opening;
}

class Agent {
 public:
  Agent(Fleet& fleet, std::string name, Callback on_enrolled) : fleet_{fleet}, name_{std::move(name)} {
    protocol::Opening opening = new_opening();
    *opening.mutable_enrol() = fleet.invitation;
    opening.mutable_enrol()->set_name(name_);
    approach(link::Method::enrol, opening.SerializeAsString(), 15s,
             [this, on_enrolled = std::move(on_enrolled)](const link::Reception& reception) {
               const auto certificate = link::Certificate::parse(reception.greeting.certificate());
               if (!certificate) fail(reception.greeting.opened().refusal());
               reception.stream->cancel();
               credentials_.own = *certificate;
               line_.reset();
               connect();
               on_enrolled();
             });
  }

 private:
  void approach(link::Method method, std::string_view message, Duration wait,
                std::function<void(const link::Reception&)> callback) {
    if (!line_ || line_->has_failed()) line_.emplace(fleet_.controller, credentials_, 5s);
    link::approach(fleet_.loop, line_->open(method), fleet_.controller, message, wait, std::move(callback));
  }

  void connect() {
    protocol::Opening opening = new_opening();
    opening.set_agent(true);
    approach(link::Method::pipe, link::as_message(os::make_frame(opening.SerializeAsString())),
             link::patience, [this](const link::Reception& reception) {
               if (reception.greeting.has_opened()) return next_try_.set(current_time() + 1s);
               auto [near, far] = os::socket_pair(SOCK_STREAM);
               link::relay(fleet_.loop, std::move(far), reception.stream);
               pipe_.emplace(fleet_.loop, std::move(near), std::bind_front(&Agent::take_frame, this),
                             [this] { lose(); });
             });
  }

  void lose() {
    pipe_.reset();
    if (std::exchange(stage_, Stage::knocking) == Stage::up) {
      --fleet_.connected;
      ++fleet_.losses;
    }
    next_beat_.set(std::nullopt);
    next_try_.set(current_time() + 1s);
  }

  bool take_frame(const std::string& frame) {
    if (stage_ == Stage::knocking) {
      protocol::Opened opened;
      if (!opened.ParseFromString(frame) || !opened.refusal().empty()) return false;
      stage_ = Stage::opened;
      beat();
      return true;
    }
    protocol::ToNode message;
    if (!message.ParseFromString(frame)) fail("a frame is malformed");
    if (message.has_beat()) {
      fleet_.slowest_beat = std::max(fleet_.slowest_beat, current_time() - from_millis(message.beat().at()));
      pace_ = Duration{message.beat_ms()};
      if (std::exchange(stage_, Stage::up) != Stage::up) introduce();
    }
    for (const protocol::AgentOrder& order : message.orders()) obey(order);
    return true;
  }

  void beat() {
    protocol::FromNode message;
    message.mutable_beat()->set_at(to_millis(current_time()));
    pipe_->send(message);
    next_beat_.set(current_time() + pace_);
  }

  void introduce() {
    ++fleet_.connected;
    protocol::FromNode message;
    protocol::AgentReport& report = *message.mutable_report();
    *report.mutable_node() = fleet_.description;
    report.mutable_node()->set_host_name(name_);
    for (const auto& [id, run] : runs_) *report.add_runs() = run.state;
    pipe_->send(message);
  }

  void obey(const protocol::AgentOrder& order) {
    if (order.has_start()) return start(order.start().run());
    const launch::Control& control = order.control();
    if (control.verb() == launch::Control::FORGET) runs_.erase(control.run());
    if (control.verb() == launch::Control::STOP || control.verb() == launch::Control::KILL)
      fail(fmt::format("{} was told to end run {}", name_, control.run()));
  }

  void start(std::uint64_t id) {
    if (runs_.contains(id)) return;
    if (!fleet_.started.insert(id).second) fail(fmt::format("run {} was started twice", id));
    Run& run = runs_.emplace(id, Run{{}, Timer{fleet_.loop, [this, id] { finish(runs_.at(id).state); }}})
                   .first->second;
    run.state.set_run(id);
    run.state.set_stage(launch::RunState::EXECUTING);
    run.state.set_executing_at(to_millis(current_time()));
    run.end.set(current_time() + fleet_.job_time * (50 + static_cast<int>(id * 37 % 100)) / 100);
    tell(run.state);
  }

  void finish(launch::RunState& state) {
    state.set_stage(launch::RunState::ENDED);
    state.set_exited_at(to_millis(current_time()));
    state.set_ended_at(state.exited_at());
    state.mutable_exit()->set_code(0);
    tell(state);
  }

  void tell(const launch::RunState& state) {
    protocol::FromNode message;
    *message.mutable_report()->add_runs() = state;
    if (stage_ == Stage::up) pipe_->send(message);
  }

  enum class Stage { knocking, opened, up };
  struct Run {
    launch::RunState state;
    Timer end;
  };

  Fleet& fleet_;
  std::string name_;
  link::Key key_ = link::Key::generate();
  link::Credentials credentials_{key_, link::Certificate::self_signed({name_}, key_), fleet_.pool};
  std::optional<link::Line> line_;
  std::optional<daemon::Channel> pipe_;
  Duration pace_ = 2500ms;
  Stage stage_ = Stage::knocking;
  std::map<std::uint64_t, Run> runs_;
  Timer next_try_{fleet_.loop, [this] { connect(); }};
  Timer next_beat_{fleet_.loop, [this] { beat(); }};
};

/// As a real agent with the settings in that folder would describe a machine of 64 cores.
protocol::Node describe(const Home& home) {
  std::vector<hardware::Core> cores(64);
  for (std::uint32_t number = 0; hardware::Core & core : cores) core.cpus = {number++};
  const agent::Machine machine = agent::detect(std::move(cores), {});
  const auto loaded = config::load_settings(home.config_file(), machine.detected);
  return agent::describe_node(loaded.settings, machine, home, current_time());
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 7)
    fail("usage: bench-agents ADDRESS TOKEN USER HOME AGENTS JOB_SECONDS. bench/agents runs it.");
  std::signal(SIGPIPE, SIG_IGN);
  Loop& loop = *new Loop;
  link::start_transport(loop);
  const link::Endpoint controller = link::parse_endpoint(argv[1]);
  protocol::Enrol invitation;
  invitation.set_secret(protocol::parse_token(argv[2]).value().secret);
  invitation.set_user(argv[3]);
  Fleet fleet{loop,
              controller,
              link::probe(controller),
              invitation,
              describe(Home{argv[4]}),
              std::chrono::seconds{std::stoi(argv[6])}};

  std::list<Agent> agents;
  const Callback enrol_next = [&, count = std::stoul(argv[5])] {
    if (agents.size() < count) agents.emplace_back(fleet, fmt::format("sim{:04}", agents.size()), enrol_next);
  };
  constexpr int at_once = 16;
  for (int count = 0; count < at_once; ++count) enrol_next();

  Descriptor input{loop, os::File{STDIN_FILENO}};
  const Callback answer = [&] {
    if (char line = 0; ::read(input.fd(), &line, 1) != 1) std::_Exit(0);
    os::write_all(STDOUT_FILENO, fmt::format("{} {} {} {}\n", fleet.connected, fleet.losses,
                                             fleet.started.size(), fleet.slowest_beat.count()));
    input.when_readable(answer);
  };
  input.when_readable(answer);
  loop.run();
} catch (const std::exception& error) {
  fail(error.what());
}
