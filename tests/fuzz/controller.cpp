// All that the controller hears from users, from nodes and from other clusters, in any order. It must take
// each message without a throw, and must be able to start again from what it has stored.
#include "daemon/node_clock.h"
#include "daemon/request_limits.h"
#include "pool.h"
#include "protocol/pipe.pb.h"
#include "target.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

using launch::RunState;
using protocol::Act;
using protocol::Request;

/// The fields of an input.
enum Step : std::uint32_t {
  from_administrator = 1,
  from_user,
  from_node,
  enrolment,
  call,
  voyage_report,
  seconds_pass,
  run_ends,
  node_is_lost,
  restart,
  oldest_runs_end,
  disk_stalls,
  milliseconds_pass,
};

class Story {
 public:
  void take(const Field& step) {
    switch (step.number) {
      case from_administrator: return ask({"ada", true}, step.bytes);
      case from_user: return ask({"ben"}, step.bytes);
      case from_node: return hear(step.as<protocol::FromNode>());
      case enrolment: enrol(step.as<protocol::Enrol>()); break;
      case call:
        accepts(
            [&] { pool.controller().brief_for({.name = "ada", .node = node_}, step.as<protocol::Call>()); });
        break;
      case voyage_report:
        pool.controller().on_voyage(pool.last_voyage.outlet().tag(), step.as<protocol::VoyageReport>(),
                                    pool.now);
        break;
      case seconds_pass: return pool.pass(std::chrono::seconds{step.value % (1 << 22)});
      case run_ends: return pool.end_run(step.value >> 1, static_cast<int>(step.value & 1));
      case node_is_lost: pool.controller().on_disconnect(node_, pool.now); break;
      case restart: return pool.restart();
      case oldest_runs_end: return end_oldest_runs(step.value % 16);
      case disk_stalls: pool.is_disk_stalled = step.value != 0; break;
      case milliseconds_pass: return pool.pass(Duration{step.value % 1000});
      default: return;
    }
    pool.settle();
  }

  Pool pool;

 private:
  void ask(controller::Asker asker, const std::string& frame) {
    Request request;
    if (daemon::check_arriving(frame.size(), frame) || daemon::parse_request(frame, request)) return;
    pool.asker = std::move(asker);
    pool.call(request);
  }

  void end_oldest_runs(std::uint64_t count) {
    for (; count > 0 && !pool.live_runs().empty(); --count) pool.end_run(pool.live_runs().front(), 0);
  }

  void enrol(const protocol::Enrol& request) {
    pool.controller().on_enrol(pool.next_caller(), request, pool.now);
    if (pool.controller().member(request.name()) != nullptr) node_ = request.name();
  }

  /// As daemon::Agents passes it on.
  void hear(protocol::FromNode heard) {
    if (pool.controller().member(node_) == nullptr) return;
    if (heard.has_beat()) clock_.take(heard.beat(), pool.now);
    protocol::Contact contact;
    contact.set_at(to_millis(pool.now));
    contact.set_skew_ms(clock_.skew().count());
    pool.controller().on_contact(node_, contact, pool.now);
    protocol::AgentReport& report = *heard.mutable_report();
    report.set_from(node_);
    if (report.has_node()) report.mutable_node()->set_name(node_);
    clock_.translate(report, pool.now);
    pool.report(report);
    if (heard.leaves()) pool.controller().on_leave(node_, pool.now);
    pool.settle();
  }

  /// The one that enrolled last.
  std::string node_;
  daemon::NodeClock clock_;
};

void try_controller(std::string_view input) {
  Story story;
  for (const Field& step : fields_of(input)) story.take(step);
  Request glance;
  glance.set_glance(true);
  story.pool.call(glance);
  story.pool.restart();
}

/// Plays an example while it is written, since some steps repeat what the controller has made up.
class Example {
 public:
  template <typename Value>
  void add(Step step, const Value& value) {
    story_.take(steps_.emplace_back(field(step, value)));
  }
  void ask(const auto& fill, Step who = from_administrator) {
    Request request;
    fill(request);
    add(who, request);
  }
  void pass(std::uint64_t seconds) { add(seconds_pass, seconds); }
  void end_run(std::uint64_t run, bool fails) { add(run_ends, run << 1 | static_cast<std::uint64_t>(fails)); }

  void act(Act::Verb verb) {
    ask([&](Request& request) {
      Act& act = *request.mutable_act();
      act.set_verb(verb);
      act.mutable_selection()->add_ranges()->set_set(1);
      if (verb == Act::SIGNAL) act.set_signal(10);
      if (verb != Act::EDIT) return;
      act.add_edits()->set_name("RequestMemory");
      act.mutable_edits(0)->set_expression("100 * (ProcId + 1)");
    });
  }

  void join(const std::string& name, const std::string& secret) {
    protocol::Enrol request;
    request.set_secret(secret);
    request.set_name(name);
    request.set_key(std::string(32, 'k'));
    add(enrolment, request);
    protocol::FromNode greeting;
    greeting.mutable_beat()->set_at(now());
    protocol::Node& node = *greeting.mutable_report()->mutable_node() = pool().node();
    node.add_cards()->set_id("GPU-0");
    node.mutable_cards(0)->set_memory_mib(16'000);
    node.mutable_tenancy()->set_ends_at(now() + 3'600'000);
    add(from_node, greeting);
  }

  void invite_and_join() {
    const std::string secret(16, 's');
    ask([&](Request& request) {
      protocol::Invite& invite = *request.mutable_invite();
      invite.set_secret(secret);
      invite.set_lifetime_ms(60'000);
      invite.set_nodes(1);
      invite.set_may_submit(true);
    });
    join("n2", secret);
  }

  void report(std::uint64_t run, RunState::Stage stage) {
    protocol::FromNode news;
    RunState& state = *news.mutable_report()->add_runs();
    state.set_run(run);
    state.set_stage(stage);
    state.set_executing_at(now() - 5000);
    state.mutable_usage()->set_user_cpu_ms(4000);
    state.mutable_usage()->set_peak_memory_kib(50'000);
    state.mutable_usage()->mutable_present()->set_cores(0.9);
    if (stage == RunState::ENDED) {
      state.set_ended_at(now());
      state.mutable_exit()->set_code(1);
    } else {
      *news.mutable_report()->mutable_sighting() = sighting(run);
    }
    add(from_node, news);
  }

  bool has_standbys() { return story_.pool.controller().has_standbys(); }
  const Pool& pool() const { return story_.pool; }
  std::int64_t now() const { return to_millis(pool().now); }
  std::string text() const { return to_wire(steps_); }

 private:
  protocol::Sighting sighting(std::uint64_t run) const {
    protocol::Sighting seen;
    seen.set_at(now());
    seen.set_covers_ms(2000);
    seen.set_outside_cores(1.5);
    protocol::CardHold hold;
    hold.set_card("GPU-0");
    hold.set_memory_mib(900);
    hold.set_load(0.5);
    seen.add_runs()->set_run(run);
    *seen.mutable_runs(0)->add_cards() = hold;
    seen.add_outsiders()->set_user("ben");
    *seen.mutable_outsiders(0)->add_cards() = hold;
    seen.add_cards()->set_card("GPU-0");
    seen.mutable_cards(0)->set_outside_mib(900);
    return seen;
  }

  Story story_;
  std::vector<Field> steps_;
};

std::string acting(std::initializer_list<Act::Verb> verbs) {
  Example example;
  example.add(from_user, Pool::submission(3, {{"request_cpus", "2"}}));
  example.end_run(1, true);
  for (const Act::Verb verb : verbs) example.act(verb);
  return example.text();
}

std::string listing() {
  Example example;
  example.add(from_administrator, Pool::submission(3, {{"request_cpus", "3"}}));
  example.pass(60);
  example.end_run(1, false);
  const auto ask = [&](const auto& fill) { example.ask(fill, from_user); };
  ask([](Request& request) { request.mutable_list_sets()->set_limit(5); });
  ask([](Request& request) { request.mutable_get_submissions()->add_ids(1); });
  ask([](Request& request) { request.mutable_list_jobs()->set_cursor(1); });
  ask([](Request& request) { request.mutable_list_jobs()->set_finished(true); });
  ask([](Request& request) { request.mutable_list_queue()->set_limit(5); });
  ask([](Request& request) { request.mutable_list_runs()->set_before(9); });
  ask([](Request& request) { request.mutable_get_traces()->set_set(1); });
  ask([](Request& request) { request.mutable_watch()->set_timeout_ms(5); });
  ask([](Request& request) { request.mutable_accounting()->set_name("ada"); });
  ask([](Request& request) {
    request.mutable_explain()->mutable_selection()->add_ranges()->set_set(1);
    request.mutable_explain()->set_in_full(true);
  });
  ask([](Request& request) {
    for (const std::int64_t bound : {1'749'999'600'000, 1'750'000'500'000})
      request.mutable_get_usage()->add_bounds(bound);
  });
  return example.text();
}

std::string on_a_node(const Pool::Lines& lines) {
  Example example;
  example.invite_and_join();
  example.ask([](Request& request) {
    request.mutable_set_drain()->set_drains(true);
    request.mutable_set_drain()->add_nodes("head");
  });
  example.add(from_administrator, Pool::submission(2, lines));
  example.pass(10);
  example.report(1, RunState::EXECUTING);
  protocol::Call files;
  files.set_run(1);
  example.add(call, files);
  example.pass(10);
  example.report(1, RunState::ENDED);
  example.ask([](Request& request) { request.mutable_give_up_nodes()->add_nodes("n2"); });
  return example.text();
}

std::string overflowing() {
  Example example;
  example.ask([](Request& request) {
    protocol::Outlet& outlet = *request.mutable_change_outlet()->mutable_outlet();
    outlet.set_name("campus");
    outlet.set_most_allocations(1);
    outlet.mutable_shape()->set_cpus(4);
    outlet.mutable_shape()->set_time_ms(3'600'000);
    outlet.mutable_route()->set_folder("/work");
  });
  example.add(from_administrator, Pool::submission(3, {{"request_cpus", "4"}, {"+WantOverflow", "true"}}));
  for (int turn = 0; turn < 3 && example.pool().last_voyage.submits().empty(); ++turn) example.pass(60);
  expect(!example.pool().last_voyage.submits().empty(), "waiting jobs draw an allocation");
  const protocol::Ticket ticket = example.pool().last_voyage.submits(0);
  protocol::VoyageReport report;
  report.set_is_whole(true);
  report.add_submitted()->set_allocation(ticket.allocation());
  report.mutable_submitted(0)->set_job("7");
  protocol::VoyageReport::Listed& listed = *report.add_listed();
  listed.set_allocation(ticket.allocation());
  listed.set_job("7");
  listed.set_state(protocol::VoyageReport::Listed::RUNNING);
  listed.set_time_left_ms(3'000'000);
  listed.set_ran_ms(1000);
  example.add(voyage_report, report);
  example.join(ticket.node(), ticket.token());
  example.pass(10);
  example.report(2, RunState::EXECUTING);
  example.pass(600);
  example.add(voyage_report, report);
  return example.text();
}

/// Jobs stand by, and some start, when `interrupt` comes.
std::string streaming(const auto& interrupt) {
  Example example;
  example.add(from_user, Pool::submission(30, {{"request_cpus", "2"}, {"request_memory", "100"}}));
  example.add(oldest_runs_end, 10);
  expect(example.has_standbys(), "brief jobs stand by");
  example.add(disk_stalls, 1);
  example.add(oldest_runs_end, 2);
  interrupt(example);
  example.add(disk_stalls, 0);
  example.add(oldest_runs_end, 2);
  return example.text();
}

std::vector<std::string> stories() {
  return {acting({Act::HOLD, Act::EDIT, Act::RELEASE}),
          acting({Act::SUSPEND, Act::CONTINUE, Act::SIGNAL, Act::REQUEUE}),
          acting({Act::CANCEL, Act::RETRY}),
          listing(),
          on_a_node({{"request_gpus", "1"}, {"max_retries", "1"}}),
          on_a_node({{"universe", "parallel"}, {"machine_count", "2"}}),
          overflowing(),
          streaming([](Example& example) { example.add(restart, 0); }),
          streaming([](Example& example) { example.add(milliseconds_pass, 150); }),
          streaming([](Example& example) { example.act(Act::HOLD); }),
          streaming([](Example& example) { example.invite_and_join(); })};
}

const Target messages{"controller", try_controller, stories};

}  // namespace
}  // namespace roost::fuzz
