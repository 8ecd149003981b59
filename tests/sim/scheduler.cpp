// Work runs on the threads that wait for it, one step at a time.

#include <algorithm>

#include "runtime.hpp"

namespace sim::detail {
namespace {

bool head_can_step(stream& s, bool allow_host, std::vector<stream*>& blockers) {
  work& head = s.queue.front();
  std::erase_if(head.after, reached);
  for (const milestone_ptr& point : head.after) {
    blockers.push_back(point->pending_on);
  }
  if (!head.after.empty() || head.running) {
    return false;
  }
  if (head.graph_launch) {
    return can_step(*head.graph_launch, allow_host, blockers);
  }
  return allow_host || !head.op || head.op->type != cudaGraphNodeTypeHost;
}

void step_head(stream& s, bool allow_host) {
  work& head = s.queue.front();
  if (head.graph_launch) {
    if (!step(*head.graph_launch, allow_host)) {
      state().progress.notify_all();
      return;
    }
  } else if (head.op) {
    head.running = true;
    execute(*head.op, nullptr);
  }
  *head.done = {nullptr, state().microseconds};
  s.queue.pop_front();
  if (s.queue.empty()) {
    std::erase(state().busy_streams, s.shared_from_this());
  }
  state().progress.notify_all();
}

struct step_choice {
  stream* on = nullptr;
  bool needed = false;
};

// Host functions may block, so one runs only for a thread that needs it.
bool step_towards(const milestone& point) {
  std::vector<stream*> needed{point.pending_on};
  std::vector<stream*> blockers;
  std::vector<step_choice> choices;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    blockers.clear();
    if (head_can_step(*needed[i], true, blockers)) {
      choices.push_back({needed[i], true});
    }
    for (stream* blocker : blockers) {
      if (std::ranges::find(needed, blocker) == needed.end()) {
        needed.push_back(blocker);
      }
    }
  }
  if (choices.empty()) {
    return false;
  }
  if (state().settings.interleave) {
    for (const auto& s : state().busy_streams) {
      if (std::ranges::find(needed, s.get()) == needed.end() &&
          head_can_step(*s, false, blockers)) {
        choices.push_back({s.get(), false});
      }
    }
  }
  const step_choice choice = choices[random_below(choices.size())];
  step_head(*choice.on, choice.needed);
  return true;
}

}  // namespace

std::vector<milestone_ptr> implicit_waits(const stream& s) {
  std::vector<milestone_ptr> waits;
  if (s.kind == stream_kind::non_blocking) {
    return waits;
  }
  const auto other_kind =
      s.kind == stream_kind::legacy ? stream_kind::blocking : stream_kind::legacy;
  for (const auto& other : state().busy_streams) {
    if (other->device == s.device && other->kind == other_kind) {
      waits.push_back(other->queue.back().done);
    }
  }
  return waits;
}

milestone_ptr enqueue(stream& s, work item) {
  for (milestone_ptr& point : implicit_waits(s)) {
    item.after.push_back(std::move(point));
  }
  item.done = std::make_shared<milestone>(milestone{&s, 0});
  if (s.queue.empty()) {
    state().busy_streams.push_back(s.shared_from_this());
  }
  return s.queue.emplace_back(std::move(item)).done;
}

void wait_for(milestone_ptr point) {
  while (!reached(point)) {
    if (!step_towards(*point)) {
      state().memory.allow_access({});
      state().progress.wait(state().mutex);
    }
  }
  destroy_due_user_objects();
}

bool poll(milestone_ptr point) {
  if (!reached(point) && state().settings.queries_advance) {
    step_towards(*point);
  }
  return reached(point);
}

void wait_for_device(int device) {
  work join;
  for (const auto& s : state().busy_streams) {
    if (device == all_devices || s->device == device) {
      join.after.push_back(s->queue.back().done);
    }
  }
  const auto joiner = std::make_shared<stream>();
  joiner->device = all_devices;
  wait_for(enqueue(*joiner, std::move(join)));
}

}  // namespace sim::detail
