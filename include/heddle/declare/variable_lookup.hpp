#pragma once

#include <cstdint>
#include <memory>

#include <heddle/declare/declarations.hpp>
#include <heddle/detail/hash_index.hpp>

namespace heddle::detail {

/// Finds a variable's index in one builder's `declarations`, and gives new variables theirs. The
/// tables are an argument of each call, since the builder copies them after each `build`.
class variable_lookup {
public:
  /// Adds the variable if it is new. Throws `usage_error` for a temporary that `add` has not added,
  /// or that has been revoked.
  variable_index index_of(declarations& tables, var_state& state) {
    const std::uint32_t found = by_address_.find(hash_of_address(&state), [&](std::uint32_t at) {
      return tables.variables[variable_index{at}].get() == &state;
    });
    const bool is_revoked = found < revoked_.size() && revoked_[found] != 0;
    return found != no_index && !is_revoked ? variable_index{found} : add_unknown(tables, state);
  }

  /// For a variable or temporary that is not in the tables yet.
  HEDDLE_NOINLINE variable_index add(declarations& tables,
                                     const std::shared_ptr<var_state>& state) {
    const variable_index variable = tables.variables.next_index();
    by_address_.reserve_one();
    if (state->kind == var_kind::temporary) revoked_.resize(tables.variables.size() + 1);
    tables.variables.push_back(state);
    by_address_.insert(hash_of_address(state.get()), number_of(variable));
    return variable;
  }

  /// For a temporary whose declaration has been taken back.
  void revoke(variable_index temporary) noexcept {
    // The temporaries of an included graph have no entry, since no handle can name them.
    if (number_of(temporary) < revoked_.size()) revoked_[number_of(temporary)] = 1;
  }

private:
  HEDDLE_NOINLINE variable_index add_unknown(declarations& tables, var_state& state) {
    if (state.kind == var_kind::temporary) {
      fail<usage_error>("temporary \"{}\" does not belong to the builder of graph \"{}\"",
                        state.name, tables.name);
    }
    return add(tables, state.shared_from_this());
  }

  hash_index by_address_;
  flat_vector<std::uint8_t> revoked_;  // by variable, up to the last temporary
};

}  // namespace heddle::detail
