#include "triode/tools/lab/standing_lab.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/stat.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>

#include "triode/emu_core/files/lock_file.hpp"
#include "triode/emu_core/files/whole_file.hpp"
#include "triode/tools/scenario/limits.hpp"
#include "triode/tools/scenario/topology_reader.hpp"

namespace triode {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr ByteSize largest_report = mebibytes(64);
constexpr const char* losses_file = "losses.txt";

// Another user must not be able to plant a lab, whose namespaces we would then enter.
fs::path folder_of_labs() {
  const char* runtime = ::secure_getenv("XDG_RUNTIME_DIR");
  const fs::path folder = runtime != nullptr && *runtime == '/'
                              ? fs::path{runtime} / "triode"
                              : fs::path{fmt::format("/tmp/triode-{}", ::geteuid())};
  ::mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  checked(::lstat(folder.c_str(), &status), "make " + folder.string());
  if (!S_ISDIR(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & 077U) != 0) {
    throw RunError{fmt::format(
        "{} is not a folder of yours alone; remove it, or set XDG_RUNTIME_DIR", folder.string())};
  }
  return folder;
}

// The keeper must hold nothing of its starter's, or a pipe to that would never close.
Descriptor detach_keeping(const Descriptor& answer) {
  constexpr int kept = STDERR_FILENO + 1;
  ::setsid();
  ::dup2(answer.get(), kept);
  ::fcntl(kept, F_SETFD, FD_CLOEXEC);
  ::closefrom(kept + 1);
  const Descriptor nothing{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  for (int standard = 0; standard < kept; ++standard) ::dup2(nothing.get(), standard);
  return Descriptor{kept};
}

void say(Descriptor& answer, const Report& report) {
  if (!answer.is_open()) return;
  const Descriptor pipe = std::move(answer);
  write_whole_file(fmt::format("/proc/self/fd/{}", pipe.get()), to_json_text(report));
}

// A namespace lasts for as long as a process is in it.
void end_guests(const Testbed& testbed, std::size_t nodes) {
  const auto signal_all = [&](int signal) {
    bool found_any = false;
    for (std::size_t node = 0; node < nodes; ++node) {
      for (const pid_t guest : testbed.space_of(NodeId{node}).processes()) {
        found_any = ::kill(guest, signal) == 0 || found_any;
      }
    }
    return found_any;
  };
  const auto wait_while_any = [&](int signal) {
    const auto end = std::chrono::steady_clock::now() + 2s;
    while (signal_all(signal) && std::chrono::steady_clock::now() < end) {
      std::this_thread::sleep_for(20ms);
    }
  };
  signal_all(SIGTERM);
  wait_while_any(0);
  wait_while_any(SIGKILL);
}

Report jobs_of_lab(const std::filesystem::path& folder, const Scenario& scenario,
                   const Roles& roles) {
  const Topology& topology = scenario.topology();
  Report jobs = Report::array();
  for (const ScenarioJob& job : scenario.jobs) {
    const NodeId root = roles.at(job.id()).root();
    Report hosts = Report::array();
    for (const NodeId host : job.hosts) hosts.push_back(topology.name(host));
    jobs.push_back({{"id", job.id().value()},
                    {"root", topology.name(root)},
                    {"address", to_string(topology.address(root).ip)},
                    {"control", (folder / (topology.name(root) + ".sock")).string()},
                    {"hosts", hosts}});
  }
  return jobs;
}

void enter(const std::string& path, int kind) {
  const Descriptor space{checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "reach the lab")};
  checked(::setns(space.get(), kind), "enter the lab");
}

// NOLINTBEGIN(concurrency-mt-unsafe): a process that can enter a user namespace has one thread
void export_job_of(const Report& lab, const std::string& node) {
  const Report& jobs = lab.at("jobs");
  if (jobs.empty()) return;
  const auto rank_in = [&](const Report& job) {
    return std::ranges::find(job.at("hosts"), Report(node)) - job.at("hosts").begin();
  };
  const auto is_own = [&](const Report& job) { return rank_in(job) < std::ssize(job.at("hosts")); };
  const auto own = std::ranges::find_if(jobs, is_own);
  const Report& job = own != jobs.end() ? *own : jobs.front();
  ::setenv("TRIODE_ROOT", job.at("address").get<std::string>().c_str(), 1);
  ::setenv("TRIODE_JOB", job.at("id").dump().c_str(), 1);
  ::setenv("TRIODE_CONTROL", job.at("control").get<std::string>().c_str(), 1);
  if (own != jobs.end()) ::setenv("TRIODE_RANK", std::to_string(rank_in(job)).c_str(), 1);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

StandingLab::StandingLab(const std::string& name)
    : name_{parse_name(name)},
      folder_{folder_of_labs() / name},
      lock_{folder_.parent_path() / ("." + name)} {}

Report StandingLab::bring_up(const Scenario& scenario, const Roles& roles,
                             LabOptions options) const {
  require_fit_for_lab(scenario);
  options.sockets = folder_;
  Pipe answer;
  if (checked(::fork(), "start the lab's keeper") == 0) {
    Descriptor own_end = detach_keeping(answer.write_end);
    try {
      keep(scenario, roles, options, own_end);
    } catch (const std::exception& error) {
      say(own_end, {{"error", error.what()}});
    }
    ::_exit(0);
  }
  answer.write_end = {};
  const std::string path = fmt::format("/proc/self/fd/{}", answer.read_end.get());
  Report report = Report::parse(read_whole_file(path, largest_report), nullptr, false);
  if (!report.is_object()) throw RunError{"the lab's keeper ended early"};
  if (report.contains("error")) throw RunError{report.at("error").get<std::string>()};
  return report;
}

void StandingLab::keep(const Scenario& scenario, const Roles& roles, const LabOptions& options,
                       Descriptor& answer) const {
  const LockFile lock{lock_};
  if (!lock.try_to_lock()) {
    throw RunError{
        fmt::format("the lab '{}' is up already; run `{}`, or give this one another --name", name_,
                    command("down"))};
  }
  fs::remove_all(folder_);
  fs::create_directory(folder_);
  gain_network_privilege();
  const Interruptions interruptions;
  Testbed testbed{scenario, roles, options, interruptions};
  const Report description = describe(scenario, roles, testbed);
  write_whole_file(folder_ / "lab.json", to_json_text(description));
  say(answer, description);

  Report last_words = new_report();
  try {
    if (const std::string losses = attend(scenario, testbed, interruptions); !losses.empty()) {
      last_words["error"] = losses;
    }
    for (const auto& [node, report] : testbed.stop()) {
      last_words["switches"][scenario.topology().name(node)] = *report;
    }
  } catch (const std::exception& error) {
    last_words["error"] = error.what();
  }
  end_guests(testbed, scenario.topology().size());
  write_whole_file(folder_ / "report.json", to_json_text(last_words));
}

// The rest of the lab stays when a switch dies, as the user's processes may be hours into a run.
std::string StandingLab::attend(const Scenario& scenario, Testbed& testbed,
                                const Interruptions& interruptions) const {
  std::string losses;
  try {
    for (;;) {
      Process::attend(testbed.switches(), interruptions,
                      [&] { return testbed.has_lost_a_switch(); });
      while (const auto loss = testbed.take_lost_switch()) {
        losses += fmt::format("{}the lab's switch '{}' has ended: {}", losses.empty() ? "" : "\n",
                              scenario.topology().name(loss->node), loss->cause);
      }
      write_whole_file(folder_ / losses_file, losses);
    }
  } catch (const Interrupted&) {  // that is how the keeper is told to end
    return losses;
  }
}

Report StandingLab::describe(const Scenario& scenario, const Roles& roles,
                             const Testbed& testbed) const {
  const Topology& topology = scenario.topology();
  const auto address_of = [&](NodeId node) { return to_string(topology.address(node).ip); };
  Report report = new_report();
  report.update({{"name", name_}, {"folder", folder_.string()}, {"mtu", scenario.mtu}});
  for (std::size_t index = 0; index < topology.size(); ++index) {
    const NodeId node{index};
    report["nodes"].push_back(
        {{"name", topology.name(node)},
         {"kind", topology.node(node).is_switch ? "switch" : "host"},
         {"address", address_of(node)},
         {"namespace",
          fmt::format("/proc/{}/fd/{}", ::getpid(), testbed.space_of(node).descriptor().get())}});
  }
  report["jobs"] = jobs_of_lab(folder_, scenario, roles);
  return report;
}

void StandingLab::note_new_roles(const std::filesystem::path& folder, const Scenario& scenario,
                                 const Roles& roles) {
  Report lab = Report::parse(read_whole_file(folder / "lab.json", largest_report));
  lab["jobs"] = jobs_of_lab(folder, scenario, roles);
  write_whole_file(folder / "lab.json", to_json_text(lab));
}

pid_t StandingLab::keeper() const {
  const auto holder = LockFile{lock_}.holder();
  if (holder && *holder > 0) return *holder;
  throw RunError{
      fmt::format("the lab '{}' is not up; start it with `{}`", name_, command("up FILE"))};
}

std::string StandingLab::command(std::string_view verb) const {
  return fmt::format("triode lab {}{}", verb, name_ == usual_name ? "" : " --name " + name_);
}

void StandingLab::execute(const std::string& node, std::vector<std::string> words) const {
  const std::string keepers_users = fmt::format("/proc/{}/ns/user", keeper());
  const Report lab = Report::parse(read_whole_file(folder_ / "lab.json", largest_report));
  std::vector<std::string_view> names;
  for (const Report& each : lab.at("nodes"))
    names.push_back(each.at("name").get<std::string_view>());
  const auto found = std::ranges::find(names, node);
  if (found == names.end()) {
    throw InputError{fmt::format("the lab has no node '{}'; {}", node, suggestion(node, names))};
  }
  if (fs::exists(folder_ / losses_file)) {
    log_warning(fmt::format("{}\nThe rest of the lab stands, until `{}`",
                            read_whole_file(folder_ / losses_file, largest_report),
                            command("down")));
  }
  if (!fs::equivalent(keepers_users, "/proc/self/ns/user")) enter(keepers_users, CLONE_NEWUSER);
  enter(lab.at("nodes").at(static_cast<std::size_t>(found - names.begin())).at("namespace"),
        CLONE_NEWNET);
  export_job_of(lab, node);

  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::signal(SIGPIPE, SIG_DFL);
  ::execvp(arguments[0], arguments.data());
  throw_system_error(fmt::format("start '{}'", words.front()));
}

Report StandingLab::take_down() const {
  const fs::path last_words = folder_ / "report.json";
  const LockFile lock{lock_};
  if (const pid_t holder = lock.holder().value_or(0); holder > 0) {
    checked(::kill(holder, SIGTERM), "tell the lab's keeper to stop");
  } else if (!fs::exists(folder_)) {
    throw RunError{fmt::format("the lab '{}' is not up", name_)};
  }
  lock.lock();
  Report report = new_report();
  report.update({{"name", name_}, {"switches", Report::object()}});
  if (fs::exists(last_words)) {
    report.update(Report::parse(read_whole_file(last_words, largest_report)));
  }
  fs::remove_all(folder_);
  return report;
}

}  // namespace triode
