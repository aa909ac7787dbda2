FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --ignore-scripts --omit=dev --omit=optional

FROM node:24-slim
# Node 24 would otherwise let its young generation take 100 MB more, for no more speed.
ENV NODE_ENV=production TOOLGATE_HOST=0.0.0.0 NODE_OPTIONS=--max-semi-space-size=16
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/dist dist
COPY --from=build /app/prisma prisma
COPY --from=build /app/examples examples
RUN ln -s /app/bin/toolgate.js /usr/local/bin/toolgate
# As this user, stdio MCP servers are refused: Docker forbids the namespaces that would confine them. With --user root,
# each runs as a user of its own. See docs/mcp-servers.md.
USER node
EXPOSE 8080 8081
ENTRYPOINT ["toolgate"]
CMD ["start"]
