FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/pipelines /app/pipelines
RUN ln -s /app/dist/src/cli/main.js /usr/local/bin/rowmill && install -d -o node -g node /data
USER 1000
WORKDIR /data
ENTRYPOINT ["rowmill"]
CMD ["worker"]
