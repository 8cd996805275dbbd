// The check that nobody has touched a call's route, and behind it the calls that a job makes at
// every step. The rule itself is in _writers/route.py. On free-threaded Python, threads run here at
// once: what is remembered is only a hint or one word, and nothing is borrowed from a shared dict.
#include <algorithm>
#include <array>
#include <atomic>
#include <list>
#include <span>
#include <utility>

#include "bindings.h"
#include "python_writer.h"

namespace tfeventd::python {
namespace {

nb::object interned(const std::string& text) {
  return nb::steal(PyUnicode_InternFromString(text.c_str()));
}

nb::object members_of(nb::handle object) {
  PyObject* members = PyObject_GenericGetDict(object.ptr(), nullptr);
  if (members == nullptr) throw nb::python_error();
  return nb::steal(members);
}

// Null after an error.
nb::object call_with(nb::handle function, nb::handle argument) {
  return nb::steal(PyObject_CallOneArg(function.ptr(), argument.ptr()));
}

// Whether Python has raised an error. It is cleared, since the general path meets it again and
// explains it; but Ctrl-C comes only once.
bool failed() {
  if (PyErr_Occurred() == nullptr) return false;
  for (PyObject* about_the_value :
       {PyExc_TypeError, PyExc_ValueError, PyExc_OverflowError, PyExc_RuntimeError}) {
    if (PyErr_ExceptionMatches(about_the_value) == 0) continue;
    PyErr_Clear();
    return true;
  }
  throw nb::python_error();
}

// A longer one is copied without the GIL.
std::optional<std::string_view> short_text_in(PyObject* text) {
  constexpr Py_ssize_t kMostCharacters = 4096;
  if (!PyUnicode_Check(text) || PyUnicode_GET_LENGTH(text) > kMostCharacters) return {};
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text, &size);
  if (bytes == nullptr && failed()) return {};
  return std::string_view(bytes, static_cast<size_t>(size));
}

// A name that is looked up again and again. Trying the place where it was last found first is
// several times as fast as hashing.
class Key {
 public:
  explicit Key(const std::string& name) : name_(interned(name)) {}

  // Null if the dict lacks it.
  nb::object in(nb::handle dict) {
#ifdef Py_GIL_DISABLED
    PyObject* found = nullptr;
    PyDict_GetItemRef(dict.ptr(), name_.ptr(), &found);
    return nb::steal(found);
#else
    return nb::borrow(borrow_from(dict));
#endif
  }

 private:
  PyObject* borrow_from(nb::handle dict) {
    Py_ssize_t next = place_;
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    if (PyDict_Next(dict.ptr(), &next, &key, &value) != 0 && key == name_.ptr()) return value;
    // Several dicts may take turns, and a search costs more than hashing.
    constexpr unsigned kMissesPerSearch = 64;
    if (misses_++ % kMissesPerSearch == 0) search(dict);
    return PyDict_GetItemWithError(dict.ptr(), name_.ptr());
  }

  void search(nb::handle dict) {
    PyObject* key = nullptr;
    for (Py_ssize_t at = 0, next = 0; PyDict_Next(dict.ptr(), &next, &key, nullptr) != 0;
         at = next) {
      if (key == name_.ptr()) place_ = at;
    }
  }

  nb::object name_;
  Py_ssize_t place_ = 0;
  unsigned misses_ = 0;
};

// One object on a route: the methods that a call would use, and the attribute that leads on.
class Hop {
 public:
  Hop(const std::vector<std::string>& skipped, const std::string& next, nb::object is_plain)
      : next_(next), is_plain_(std::move(is_plain)) {
    for (const std::string& name : skipped) skipped_.push_back(interned(name));
  }

  // The next object, or null if this one or its class has changed a method.
  nb::object pass(nb::handle object) {
    if (!is_plain(Py_TYPE(object.ptr()))) return {};
    const nb::object members = members_of(object);
    // With one member, that is the way on or there is none.
    if (PyDict_GET_SIZE(members.ptr()) > 1) {
      for (const nb::object& name : skipped_) {
        if (PyDict_GetItemWithError(members.ptr(), name.ptr()) != nullptr) return {};
      }
    }
    return next_.in(members);
  }

 private:
  // CPython gives a class a new version, never used before, whenever it or one of its bases is
  // changed. So a verdict on one version holds for good. A version of 0 means none. This is
  // the one use of a field that CPython keeps for itself; without a version, each call asks again.
  bool is_plain(PyTypeObject* type) {
    const unsigned version = std::atomic_ref(type->tp_version_tag).load(std::memory_order_relaxed);
    const std::atomic_ref verdict(verdicts_.at(version % verdicts_.size()));
    const Verdict known = verdict.load(std::memory_order_relaxed);
    if (version != 0 && known.version == version) return known.plain != 0;
    const bool plain = nb::cast<bool>(is_plain_(nb::handle(reinterpret_cast<PyObject*>(type))));
    verdict.store({version, plain ? 1U : 0U}, std::memory_order_relaxed);
    return plain;
  }

  struct alignas(8) Verdict {
    unsigned version;
    unsigned plain;
  };

  std::vector<nb::object> skipped_;
  Key next_;
  nb::object is_plain_;
  std::array<Verdict, 32> verdicts_{};
};

// A call of a writer's method. Its keywords are in one of two forms, and the other is null.
struct MethodCall {
  PyObject* self;
  std::span<PyObject* const> by_position;
  PyObject* names;    // From a DirectCall: a tuple, whose values follow those by position.
  PyObject* by_name;  // From the method's own frame: a dict.
};

// A method's arguments in the order of its parameters, with None for those that were not given.
using Arguments = std::array<PyObject*, 6>;

class ShortCut {
 public:
  // `parameters` are those of the method that takes the short cut, as far as it knows them. `clean`
  // gives the tag that is stored, unless it is None.
  ShortCut(std::vector<Hop> hops, nb::object reader_for, const std::vector<std::string>& parameters,
           nb::object clean)
      : hops_(std::move(hops)), reader_for_(std::move(reader_for)), clean_(std::move(clean)) {
    for (const std::string& name : parameters) parameters_.push_back(interned(name));
    if (parameters_.size() > Arguments().size()) throw std::length_error("too many parameters");
  }

  // From now on the short cut is closed unless `names[name] is function`.
  void watch(nb::dict names, const std::string& name, nb::object function) {
    const nb::ft_lock_guard lock(watch_mutex_);
    ever_watched_.push_back({std::move(names), Key(name), std::move(function)});
    watched_.store(&ever_watched_.back(), std::memory_order_release);
  }

  // The Run that the route from `start` ends at, or null if someone has touched it.
  nb::object end(nb::handle start) {
    Watched* const watched = watched_.load(std::memory_order_acquire);
    if (watched != nullptr && !watched->name.in(watched->names).is(watched->function)) return {};
    nb::object at = nb::borrow(start);
    for (Hop& hop : hops_) {
      at = hop.pass(at);
      if (!at) break;
    }
    return at;
  }

  // On anything unusual, and whenever they might have to wait, warn or raise, these three log
  // nothing and leave the call to Python's general path.
  bool try_scalar(const MethodCall& method) {
    Arguments given;
    if (!sort(method, given)) return false;
    PyObject* const value = given[1];
    PyObject* const new_style = given[4];
    PyObject* const doubles = given[5];
    if (!is_flag(new_style) || !is_flag(doubles)) return false;
    const nb::object tag = clean_.is_none() ? nb::borrow(given[0]) : call_with(clean_, given[0]);
    if (!tag && failed()) return false;
    return try_call(method.self, tag.ptr(), given[2], given[3], [&](const Call& call) {
      const std::optional<double> number = number_in(value);
      if (!number) return false;
      return new_style == Py_True
                 ? call.log(tensor_scalar(call.tag, *number, doubles == Py_True))
                 : call.writer.try_scalar(call.tag, *number, call.step, call.wall_time);
    });
  }

  bool try_text(const MethodCall& method) {
    Arguments given;
    return sort(method, given) &&
           try_call(method.self, given[0], given[2], given[3], [&](const Call& call) {
             const std::optional<std::string_view> markdown = short_text_in(given[1]);
             return markdown &&
                    call.log(Summary::text(std::string(call.tag) + "/text_summary", *markdown));
           });
  }

  // Whether the caller of flush() is known to have nothing to wait for.
  bool try_flush(const MethodCall& method) {
    if (Arguments given; !sort(method, given)) return false;
    const nb::object run = end(method.self);
    if (!run || !warnings.empty()) return false;
    const nb::object writers = all_writers_.in(members_of(method.self));
    if (!writers || !PyDict_Check(writers.ptr()) || PyDict_GET_SIZE(writers.ptr()) != 1)
      return false;
    PyFrameObject* caller = PyEval_GetFrame();
    nb::object held;
    if (method.by_name != nullptr) {
      caller = PyFrame_GetBack(caller);
      held = nb::steal(reinterpret_cast<PyObject*>(caller));
    }
    if (caller == nullptr) return false;
    const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(caller)));
    return code.is(never_waits_for_.in(members_of(run)));
  }

  // Logs each of a dict's `values` from the start `starts[names[key]]`. Returns how many it has
  // logged, which is none unless all keys are known and all values are numbers.
  size_t try_scalars(PyObject* starts, PyObject* names, PyObject* tag, PyObject* values,
                     PyObject* step, PyObject* wall_time) {
    if (!PyDict_CheckExact(starts) || !PyDict_CheckExact(values)) return 0;
    const nb::list keys = nb::borrow<nb::dict>(values).keys();
    const nb::list given = nb::borrow<nb::dict>(values).values();
    if (given.size() != keys.size()) return 0;
    std::vector<std::pair<nb::object, double>> points;
    points.reserve(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      const nb::object key = keys[i];
      if (!PyUnicode_CheckExact(key.ptr())) return 0;
      const nb::object name = nb::borrow<nb::dict>(names).get(key, nb::none());
      nb::object start = nb::borrow<nb::dict>(starts).get(name, nb::handle());
      // Reading a value in vain could cost a wait for a GPU.
      if (!start || (i == 0 && !end(start))) return 0;
      const std::optional<double> number = number_in(nb::object(given[i]).ptr());
      if (!number) return 0;
      points.emplace_back(std::move(start), *number);
    }
    const auto declined = std::ranges::find_if_not(points, [&](const auto& point) {
      return try_call(point.first, tag, step, wall_time, [&](const Call& call) {
        return call.writer.try_scalar(call.tag, point.second, call.step, call.wall_time);
      });
    });
    return static_cast<size_t>(declined - points.begin());
  }

 private:
  struct Watched {
    nb::dict names;
    Key name;
    nb::object function;
  };

  struct Call {
    bool log(const Summary& summary) const {
      return writer.try_summary(summary.serialized(), step, wall_time);
    }

    Writer& writer;
    std::string_view tag;
    int64_t step;
    WallTime wall_time;
  };

  static bool is_flag(PyObject* value) { return value == Py_None || PyBool_Check(value); }

  // False unless each argument has a parameter of its own. Names in source code are interned.
  bool sort(const MethodCall& method, Arguments& given) const {
    const size_t count = method.by_position.size();
    if (count > parameters_.size()) return false;
    for (size_t i = 0; i < given.size(); ++i)
      given[i] = i < count ? method.by_position[i] : Py_None;
    const auto put = [&](nb::handle name, PyObject* value) {
      size_t place = count;
      while (place < parameters_.size() && !parameters_[place].is(name)) ++place;
      if (place < parameters_.size()) given.at(place) = value;
      return place < parameters_.size();
    };
    if (method.names != nullptr) {
      PyObject* const* value = method.by_position.data() + count;
      for (const nb::handle name : nb::borrow<nb::tuple>(method.names)) {
        if (!put(name, *value++)) return false;
      }
    } else if (method.by_name != nullptr && PyDict_GET_SIZE(method.by_name) != 0) {
      for (const auto [name, value] : nb::borrow<nb::dict>(method.by_name)) {
        if (!put(name, value.ptr())) return false;
      }
    }
    return true;
  }

  bool try_call(nb::handle start, PyObject* tag, PyObject* step, PyObject* wall_time,
                const auto& log) {
    if (!warnings.empty()) return false;
    WallTime seconds;
    if (wall_time != Py_None) {
      if (!PyFloat_Check(wall_time)) return false;
      seconds = PyFloat_AS_DOUBLE(wall_time);
    }
    const nb::object run = end(start);
    if (!run) return false;
    const nb::object native = native_.in(members_of(run));
    if (!native || native.is_none()) return false;

    const std::optional<std::string_view> name = short_text_in(tag);
    if (!name) return false;
    const int64_t whole = step == Py_None ? 0 : PyLong_AsLongLong(step);
    if (whole == -1 && failed()) return false;
    try {
      return log(Call{nb::inst_ptr<PythonWriter>(native)->writer(), *name, whole, seconds});
    } catch (const Error&) {
      return false;
    }
  }

  std::optional<double> number_in(PyObject* value) const {
    if (PyFloat_Check(value)) return PyFloat_AS_DOUBLE(value);
    double number = -1;
    if (PyLong_Check(value)) {
      number = PyLong_AsDouble(value);
    } else if (const nb::object read = call_with(reader_for_, nb::handle(value).type())) {
      if (const nb::object result = call_with(read, value)) number = PyFloat_AsDouble(result.ptr());
    }
    return number == -1 && failed() ? std::nullopt : std::optional(number);
  }

  std::vector<Hop> hops_;
  nb::ft_mutex watch_mutex_;
  std::list<Watched> ever_watched_;  // Another thread may still be looking at an earlier one.
  std::atomic<Watched*> watched_{nullptr};
  nb::object reader_for_;
  std::vector<nb::object> parameters_;
  nb::object clean_;
  Key native_{"native"};
  Key never_waits_for_{"never_waits_for"};
  Key all_writers_{"all_writers"};
};

// nanobind's dispatch would cost as much as the whole check, so these functions do without it.
PyObject* for_python(const auto& body) {
  try {
    return body();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

template <auto kFunction>
nb::object bound(nb::handle short_cut) {
  static PyMethodDef method{"short_cut",
                            reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(kFunction)),
                            METH_FASTCALL, nullptr};
  return nb::steal(PyCFunction_New(&method, short_cut.ptr()));
}

PyObject* call_try_scalars(PyObject* self, PyObject* const* given, Py_ssize_t count) {
  return for_python([&] {
    if (count != 6) throw std::invalid_argument("wrong number of arguments");
    return PyLong_FromSize_t(nb::inst_ptr<ShortCut>(self)->try_scalars(
        given[0], given[1], given[2], given[3], given[4], given[5]));
  });
}

// Takes the writer, and the tuple and the dict of its method's arguments.
template <auto kTry>
PyObject* call_try(PyObject* self, PyObject* const* given, Py_ssize_t count) {
  return for_python([&] {
    if (count != 3) throw std::invalid_argument("wrong number of arguments");
    const std::span by_position(PySequence_Fast_ITEMS(given[1]),
                                static_cast<size_t>(PyTuple_GET_SIZE(given[1])));
    const MethodCall method{given[0], by_position, nullptr, given[2]};
    return PyBool_FromLong((nb::inst_ptr<ShortCut>(self)->*kTry)(method));
  });
}

// From 3.12 on, a Python function may be given a body in C. This one does what the function's own
// does, try the short cut and else call the general method, but makes no frame.
template <auto kTry>
class DirectCall {
 public:
  static void install([[maybe_unused]] ShortCut& short_cut, [[maybe_unused]] nb::handle function,
                      [[maybe_unused]] nb::handle general) {
#if PY_VERSION_HEX >= 0x030C0000
    if (count_ == known_.size()) return;
    PyFunction_SetVectorcall(reinterpret_cast<PyFunctionObject*>(function.ptr()), call);
    // The function holds the short cut, and is kept for good.
    known_.at(count_++) = {function.inc_ref().ptr(), general.inc_ref().ptr(), &short_cut};
#endif
  }

 private:
  struct Known {
    PyObject* function;
    PyObject* general;
    ShortCut* short_cut;
  };

  static PyObject* call(PyObject* function, PyObject* const* given, size_t flags, PyObject* names) {
    const Known& known = known_[function == known_[0].function ? 0 : 1];
    const Py_ssize_t count = PyVectorcall_NARGS(flags);
    return for_python([&] {
      const bool is_done = count > 0 && (known.short_cut->*kTry)(
                                            {given[0], {given + 1, given + count}, names, nullptr});
      return is_done ? Py_NewRef(Py_None) : PyObject_Vectorcall(known.general, given, flags, names);
    });
  }

  static inline std::array<Known, 2> known_{};  // One for each front, made as that is imported.
  static inline size_t count_ = 0;
};

}  // namespace

void bind_short_cut(nb::module_& module) {
  nb::class_<Hop>(module, "Hop")
      .def(nb::init<const std::vector<std::string>&, const std::string&, nb::object>());
  nb::class_<ShortCut>(module, "ShortCut")
      .def(nb::init<std::vector<Hop>, nb::object, const std::vector<std::string>&, nb::object>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("watch", &ShortCut::watch)
      .def("end",
           [](ShortCut& self, nb::handle start) {
             nb::object run = self.end(start);
             return run ? run : nb::none();
           })
      .def_prop_ro("try_scalars", bound<call_try_scalars>)
      .def_prop_ro("try_scalar", bound<call_try<&ShortCut::try_scalar>>)
      .def_prop_ro("try_text", bound<call_try<&ShortCut::try_text>>)
      .def_prop_ro("try_flush", bound<call_try<&ShortCut::try_flush>>)
      .def("direct_scalar", DirectCall<&ShortCut::try_scalar>::install)
      .def("direct_text", DirectCall<&ShortCut::try_text>::install)
      .def("direct_flush", DirectCall<&ShortCut::try_flush>::install);
}

}  // namespace tfeventd::python
