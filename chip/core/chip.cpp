#include "triode/chip/core/chip.hpp"

#include <fmt/format.h>

#include <limits>
#include <stdexcept>

#include "triode/chip/core/switch.hpp"

namespace triode {
namespace {

constexpr std::size_t max_name = 128;
constexpr ByteSize max_table = mebibytes(4096);

}  // namespace

Chip::Chip(Switch& owner, std::string prefix) : switch_{owner}, prefix_{std::move(prefix)} {}

Chip::~Chip() { close(); }

void Chip::check_name_and_size(std::string_view name, std::size_t slots, std::size_t slot_size) {
  if (name.empty() || name.size() > max_name) {
    throw std::invalid_argument{
        fmt::format("a name is 1 to {} bytes long, not {}", max_name, name.size())};
  }
  if (slots == 0) throw std::invalid_argument{fmt::format("table '{}' has no slots", name)};
  if (slot_size != 0 && slots > max_table.bytes / slot_size) {
    throw std::invalid_argument{
        fmt::format("table '{}' has {} slots of {} bytes, and a table takes at most 4 GiB", name,
                    slots, slot_size)};
  }
}

std::shared_ptr<Store> Chip::register_store(std::string_view name, std::shared_ptr<Store> store,
                                            std::optional<Placement> placement) {
  switch_.registry_.add_table(prefix_ + std::string{name}, store, placement);
  return stores_.emplace_back(std::move(store));
}

void Chip::register_writer(const Table& table, TableWriter writer) {
  switch_.registry_.allow_writes(*table.store_, std::move(writer));
}

SumTable Chip::sum_table(std::string_view name, ValueType type, SumTable::Shape shape,
                         Placement placement) & {
  if (shape.width == 0 || shape.width > max_frame_size / bytes_per_value) {
    throw std::invalid_argument{
        fmt::format("table '{}': a row holds 1 to 65,536 sums, not {}", name, shape.width)};
  }
  check_name_and_size(name, shape.rows, shape.width * SumStore::bytes_per_sum(type));
  return SumTable{register_store(name, std::make_shared<SumStore>(type, shape), placement)};
}

Counter Chip::counter(std::string_view name) & {
  check_name_and_size(name, 1, 0);
  const auto [cell, is_new] = switch_.registry_.counter(prefix_ + std::string{name});
  if (is_new) stores_.push_back(cell);
  return Counter{SharedArray<std::uint64_t>{cell}};
}

void Chip::every(Duration period, Task task) & {
  timers_.push_back(switch_.timers_.every(period, std::move(task)));
}

void Chip::sweep(const Table& table, TimerSchedule schedule, SlotTask visit) & {
  timers_.push_back(switch_.timers_.sweep(table.store_, schedule, std::move(visit)));
}

void Chip::control(const Task& task) {
  const ThreadEnvironment& usual = switch_.pool_.environment();
  ThreadEnvironment untimed{.clock = usual.clock,
                            .frames = usual.frames,
                            .egress = usual.egress,
                            .departures = usual.departures,
                            .limits = usual.limits,
                            .is_quiet = usual.is_quiet};
  untimed.limits.xtxns = std::numeric_limits<std::int64_t>::max();
  ThreadContext context{untimed};
  Thread thread{context};
  task(thread);
  usual.egress.flush();
}

void Chip::on_link_change(LinkTask task) & {
  std::erase_if(switch_.link_tasks_, [](const auto& earlier) { return earlier.expired(); });
  switch_.link_tasks_.push_back(
      link_tasks_.emplace_back(std::make_shared<LinkTask>(std::move(task))));
}

std::vector<Port> Chip::ports() const { return switch_.egress_.ports(); }

std::optional<std::size_t> Chip::mtu(Port port) const { return switch_.egress_.mtu(port); }

std::optional<std::size_t> Chip::smallest_mtu() const { return switch_.egress_.smallest_mtu(); }

std::optional<SwitchAddress> Chip::address() const { return switch_.settings().address; }

const BridgeSettings& Chip::bridge_settings() const { return switch_.settings().bridge; }

const std::string& Chip::name() const { return switch_.settings().name; }

const std::vector<Chip::Neighbour>& Chip::neighbours() const {
  return switch_.settings().neighbours;
}

std::optional<Port> Chip::route_to(Ipv4Address address) const {
  const std::vector<StaticRoute>& routes = bridge_settings().routes;
  const auto route =
      std::ranges::find(routes, MacAddress::derived_from(address), &StaticRoute::station);
  return route != routes.end() ? std::optional{route->port} : std::nullopt;
}

Chip Chip::section(std::string_view name) {
  check_name_and_size(name, 1, 0);
  return Chip{switch_, fmt::format("{}{}.", prefix_, name)};
}

void Chip::close() {
  timers_.clear();
  link_tasks_.clear();
  for (const auto& store : stores_) switch_.registry_.remove(*store);
  stores_.clear();
}

void Chip::retire(const std::shared_ptr<void>& part) { switch_.pool_.retire(part); }

}  // namespace triode
