import io
import pickle


def collect_module_names(data):
    """Load the pickle `data`, and return the modules of mrgstreams that it names."""
    module_names = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            module_names.add(module)
            return super().find_class(module, name)

    RecordingUnpickler(io.BytesIO(data)).load()
    return {name for name in module_names if name.startswith("mrgstreams")}
