// Public header. Chip is the switch as a program sees it while it sets itself up: tables, counters,
// timers and ports. Bad arguments, such as a name that is taken, are a std::invalid_argument.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "triode/chip/core/bridge_settings.hpp"
#include "triode/chip/core/table_writer.hpp"
#include "triode/packet_threads/program.hpp"
#include "triode/timer_threads/tasks.hpp"

namespace triode {

class Switch;
class Timer;

// Tables go on chip, in the order in which they are made, as long as they fit there.
enum class Placement : std::uint8_t { nearest, off_chip };

class Chip : Pinned {
 public:
  // What a port is connected to.
  struct Neighbour {
    Port port;
    std::string name;
    Ipv4Address ip;
    MacAddress mac;
    bool is_switch = false;
  };

  ~Chip();

  // Tables. A name is 1 to 128 bytes, and a table takes at most 4 GiB.

  template <Record T>
  SharedArray<T> array(std::string_view name, std::size_t size,
                       Placement placement = Placement::nearest) & {
    check_name_and_size(name, size, sizeof(T));
    return SharedArray<T>{register_store(name, std::make_shared<ArrayStore<T>>(size), placement)};
  }

  template <HashKey Key, Record Value>
  HashTable<Key, Value> hash_table(std::string_view name, std::size_t capacity,
                                   Placement placement = Placement::nearest) & {
    check_name_and_size(name, capacity, sizeof(Key) + sizeof(Value));
    return HashTable<Key, Value>{
        register_store(name, std::make_shared<HashStore<Key, Value>>(capacity), placement)};
  }

  SumTable sum_table(std::string_view name, ValueType type, SumTable::Shape shape,
                     Placement placement = Placement::nearest) &;

  // A payload table lies in the packet buffer, takes memory only as it fills, and may be of any
  // size.
  template <Record Label>
  PayloadTable<Label> payload_table(std::string_view name, std::size_t capacity) & {
    check_name_and_size(name, capacity, 0);
    return PayloadTable<Label>{
        register_store(name, std::make_shared<PayloadStore<Label>>(capacity), {})};
  }

  // Lets `triode ctl write`, `erase` and `clear` change the table. Keys and records are spelled as
  // options are, so a type of your own needs `static T parse(std::string_view)`.
  template <class Key, class Value>
  void allow_writes(const HashTable<Key, Value>& table,
                    const std::type_identity_t<WriteCheck<Key, Value>>& check = {}) & {
    register_writer(table, TableWriter::of(table, check));
  }
  template <class T>
  void allow_writes(const SharedArray<T>& array,
                    const std::type_identity_t<WriteCheck<std::size_t, T>>& check = {}) & {
    register_writer(array, TableWriter::of(array, check));
  }

  // The same name gives the same counter.
  Counter counter(std::string_view name) &;

  // Timer threads. A period is from 1 us to a year. A tick that comes while its thread is still
  // busy is skipped, and an exception ends one tick.

  // Runs `task` once a period, starting a period from now.
  void every(Duration period, Task task) &;
  // Visits each slot once a period: of N threads, thread k takes slots k, k + N, and so on. They
  // sleep while the table is empty. A table has one sweep at most.
  void sweep(const Table& table, TimerSchedule schedule, SlotTask visit) &;

  // Runs `task` now, as the control plane: its XTXNs take no time and have no budget. This is how
  // a program fills its tables before the first packet.
  void control(const Task& task);

  // Runs `task` as the control plane whenever a port's link goes down or comes up. Links start up,
  // so one that is down at the start goes down as soon as the program has been made. A port that is
  // added to the running switch comes up, and one that is removed goes down.
  void on_link_change(LinkTask task) &;

  // The switch.

  [[nodiscard]] std::vector<Port> ports() const;
  // The largest IP packet, if there is a limit.
  [[nodiscard]] std::optional<std::size_t> mtu(Port port) const;
  [[nodiscard]] std::optional<std::size_t> smallest_mtu() const;
  // From the config's [switch].
  [[nodiscard]] std::optional<SwitchAddress> address() const;
  // From the config's [bridge] and [[route]].
  [[nodiscard]] const BridgeSettings& bridge_settings() const;

  // Its place in the network, which a scenario gives it, or else its config.

  [[nodiscard]] const std::string& name() const;
  // In the order of their ports.
  [[nodiscard]] const std::vector<Neighbour>& neighbours() const;
  // The port that leads to a host or a switch, if there is a route. It searches all the routes, so
  // ask while the program is made, and keep the answers in a table.
  [[nodiscard]] std::optional<Port> route_to(Ipv4Address address) const;

  // Parts of a program that come and go while the switch runs.

  // A view of the same switch, whose tables and counters are named "name.x". It closes when it is
  // destroyed, so keep it in a variable. It must not outlive the program.
  [[nodiscard]] Chip section(std::string_view name);
  // Stops the timers and tasks that were made through this Chip, and frees its tables' and
  // counters' names. Their handles stay usable.
  void close();
  // Keeps `part` alive until every thread that is now running, and so may use it, has ended.
  void retire(const std::shared_ptr<void>& part);

 private:
  friend class Switch;

  Chip(Switch& owner, std::string prefix);

  static void check_name_and_size(std::string_view name, std::size_t slots, std::size_t slot_size);
  // With no placement, the store lies in the packet buffer.
  std::shared_ptr<Store> register_store(std::string_view name, std::shared_ptr<Store> store,
                                        std::optional<Placement> placement);

  void register_writer(const Table& table, TableWriter writer);

  Switch& switch_;
  std::string prefix_;
  std::vector<std::shared_ptr<Store>> stores_;
  std::vector<std::unique_ptr<Timer>> timers_;
  std::vector<std::shared_ptr<const LinkTask>> link_tasks_;
};

}  // namespace triode
