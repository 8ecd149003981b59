#include <algorithm>

#include "runtime.hpp"

using namespace sim::detail;

namespace sim::detail {

/// Each reference is one shared pointer. CUDA runs the destructor some time after the last goes.
struct user_object {
  user_object(cudaUserObject_t own_handle, cudaHostNodeParams on_destroy)
      : handle{own_handle}, destructor{on_destroy} {}
  user_object(const user_object&) = delete;
  user_object& operator=(const user_object&) = delete;
  ~user_object() {
    state().user_objects.erase(handle);
    state().due_destructors.push_back(destructor);
  }

  cudaUserObject_t handle;
  cudaHostNodeParams destructor;
};

void destroy_due_user_objects() {
  while (!state().due_destructors.empty()) {
    const cudaHostNodeParams due = state().due_destructors.back();
    state().due_destructors.pop_back();
    run_user_code(running_code::host_function, nullptr, [&] { due.fn(due.userData); });
  }
}

}  // namespace sim::detail

namespace {

user_handle& find_user_handle(cudaUserObject_t handle, unsigned count) {
  require(count != 0, "the count is zero");
  return find_handle(state().user_objects, handle, "a destroyed user object is used");
}

void drop_references(user_references& from, const user_handle& entry, unsigned count) {
  // Keeps `entry` valid until the references are gone.
  const std::shared_ptr<user_object> object = entry.object.lock();
  if (std::cmp_less(std::ranges::count(from, object), count)) {
    refuse_undefined(cudaErrorInvalidValue, "a user object loses references that were not held");
  }
  for (unsigned i = 0; i < count; ++i) {
    from.erase(std::ranges::find(from, object));
  }
}

}  // namespace

cudaError_t cudaUserObjectCreate(cudaUserObject_t* out, void* data, cudaHostFn_t destroy,
                                 unsigned count, unsigned flags) {
  return api(__func__, [&] {
    require(destroy != nullptr && count != 0, "a user object needs a destructor and a reference");
    require(flags == cudaUserObjectNoDestructorSync, "cudaUserObjectNoDestructorSync is required");
    required(out) = new_handle<cudaUserObject_t>();
    const auto object = std::make_shared<user_object>(*out, cudaHostNodeParams{destroy, data});
    state().user_objects[*out] = {object, user_references(count, object)};
  });
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t handle, unsigned count) {
  return api(__func__, [&] {
    user_handle& entry = find_user_handle(handle, count);
    entry.held.insert(entry.held.end(), count, entry.object.lock());
  });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t handle, unsigned count) {
  return unstoppable_api(__func__, [&] {
    user_handle& entry = find_user_handle(handle, count);
    drop_references(entry.held, entry, count);
  });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t in, cudaUserObject_t handle, unsigned count,
                                      unsigned flags) {
  return api(__func__, [&] {
    graph& g = find_graph(in);
    user_handle& entry = find_user_handle(handle, count);
    require(flags == 0 || flags == cudaGraphUserObjectMove, "unknown flags");
    const std::shared_ptr<user_object> object = entry.object.lock();
    if (flags == cudaGraphUserObjectMove) {
      drop_references(entry.held, entry, count);
    }
    g.retained.insert(g.retained.end(), count, object);
  });
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t in, cudaUserObject_t handle, unsigned count) {
  return unstoppable_api(__func__, [&] {
    drop_references(find_graph(in).retained, find_user_handle(handle, count), count);
  });
}
