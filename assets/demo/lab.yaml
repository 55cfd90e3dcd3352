# The demo's second profile.
- {title: Glaze tests at cone six, ago: 3h, workspace: glazes, turns: [{you: The celadon crazes on porcelain. What do I change?}, {hermes: "The glaze shrinks more than the clay. Add **silica** in steps of 5%, and fire a tile of each."}]}
- {title: Docker image for the notebook, ago: 6d, workspace: glazes, model: qwen/qwen3-coder, turns: [{you: "A small docker image for the glaze notebook, please."}, {hermes: "```dockerfile\nFROM python:3.12-slim\nRUN pip install jupyterlab pandas\n```"}]}
- {title: Thermocouple drift, ago: 19d, turns: [{you: The kiln reads 15 degrees low against the cones.}, {hermes: "Type K wire drifts above 1100 °C. Set an offset for now, and replace it within twenty firings."}]}
