// Bytes from a browser, through the guard and the routes to a pool that has jobs. TOKEN stands for the right
// one.
#include <future>
#include <thread>

#include "config/home.h"
#include "service.h"
#include "target.h"
#include "text/strings.h"
#include "web/site.h"
#include "web/wire.h"

namespace roost::fuzz {
namespace {

struct Dashboard {
  Dashboard() {
    std::thread{[this] { loop.run(); }}.detach();
  }

  Loop loop;
  web::Guard guard{{"head"}, {"proxy.example.org"}};
  web::Site site{loop, Home::locate(), guard};
};

void answer(Dashboard& dashboard, const web::Request& request) {
  const auto promise = std::make_shared<std::promise<web::Response>>();
  const web::Reply reply = [promise](const web::Response& response) { promise->set_value(response); };
  dashboard.loop.post([&dashboard, request, reply] {
    try {
      dashboard.site.handle(request, reply);
    } catch (const web::Refusal& refusal) {
      reply(web::Response::error(refusal.status, refusal.what()));
    }
  });
  const web::Response response = promise->get_future().get();
  expect(response.status != web::Status::fault, response.body ? *response.body : "");
  const bool has_token = dashboard.guard.token_of(request) == web::Guard::Token::right;
  expect(has_token || request.method != "POST" || response.status != web::Status::ok,
         "a change needs the token");
  web::head_of(response, true);
}

void try_web(std::string_view input) {
  serve_fresh_pool();
  static Dashboard& dashboard = *new Dashboard;  // Its threads outlive main().
  web::RequestReader reader;
  reader.add(text::replace_all(input, "TOKEN", dashboard.guard.token()));
  accepts([&] {
    while (const auto request = reader.next()) answer(dashboard, *request);
  });
}

const Target web_requests{"web", try_web};

}  // namespace
}  // namespace roost::fuzz
