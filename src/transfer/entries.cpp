#include "transfer/entries.h"

namespace roost::transfer {

using wire::Entry;

Entry to_entry(const std::string& name, const Item& item) {
  Entry entry;
  entry.set_name(name);
  entry.set_kind(item.kind == Item::Kind::folder ? Entry::FOLDER
                 : item.kind == Item::Kind::link ? Entry::LINK
                                                 : Entry::FILE);
  entry.set_mode(item.mode);
  entry.set_target(item.target);
  entry.set_size(item.stamp.size);
  return entry;
}

Item to_item(const Entry& entry) {
  return {.kind = entry.kind() == Entry::FOLDER ? Item::Kind::folder
                  : entry.kind() == Entry::LINK ? Item::Kind::link
                                                : Item::Kind::file,
          .mode = entry.mode() & 0777,
          .stamp = {.size = entry.size()},
          .target = entry.target()};
}

wire::Deliver::How to_wire(Ending::How how) {
  return how == Ending::How::exited   ? wire::Deliver::EXITED
         : how == Ending::How::killed ? wire::Deliver::KILLED
                                      : wire::Deliver::STOPPED;
}

Ending::How from_wire(wire::Deliver::How how) {
  return how == wire::Deliver::EXITED   ? Ending::How::exited
         : how == wire::Deliver::KILLED ? Ending::How::killed
                                        : Ending::How::stopped;
}

}  // namespace roost::transfer
