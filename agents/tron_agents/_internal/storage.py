"""The part that reads and writes stored files. It is apart so that bots start without pydantic."""

from tron_agents._arena.store import StoredJob, stored_jobs
from tron_agents._core.fovea import foveate
from tron_agents._neural.checkpoint import (
    FILE_NAME,
    WEIGHTS,
    Checkpoint,
    Metadata,
    TrainState,
    Tuned,
    save_checkpoint,
    strip_prefix,
)
from tron_agents._neural.model import Network
from tron_agents._neural.spec import ModelSpec, NetworkConfig
from tron_agents._registry.trained import tuned_agent
from tron_agents._storage import archive
from tron_agents._storage.schema import StrictModel, validated
